"""EXPLAIN DEPENDENCY: the plan, cut wherever rows must be gathered or shuffled."""

from __future__ import annotations

from dataclasses import replace

from qe.engines.engine import PlanNode


def cut_into_stages(plan: PlanNode) -> list[PlanNode]:
    """A stage comes after all that it waits for."""
    stages: list[PlanNode] = []

    def add_stage(top: PlanNode) -> str:
        awaited: list[str] = []
        operators = cut(top, awaited)
        name = f"Stage-{len(stages) + 1}"
        stages.append(PlanNode(name, {"depends on": ", ".join(awaited) or "nothing"}, [operators]))
        return name

    def cut(node: PlanNode, awaited: list[str]) -> PlanNode:
        # Only a join's last input is gathered, and its first streams past.
        streaming = max(0, len(node.children) - 1) if node.ends_stage else len(node.children)
        children = [cut(child, awaited) for child in node.children[:streaming]]
        for child in node.children[streaming:]:
            awaited.append(add_stage(child))
            children.append(PlanNode(f"Rows of {awaited[-1]}"))
        return replace(node, children=children)

    add_stage(plan)
    return stages
