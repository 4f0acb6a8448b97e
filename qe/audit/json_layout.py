"""The engine's SQL for a field as MySQL lays out JSON, where an object's keys go by length."""


def array_sql(list: str, item: str = "to_json(each)::VARCHAR") -> str:
    return f"'[' || array_to_string([{item} FOR each IN {list}], ', ') || ']'"


def object_sql(map: str, value: str) -> str:
    """`value` is text made of `member.value`."""
    entry = "{'length': strlen(e.key), 'key': e.key, 'value': e.value}"
    entries = f"list_sort([{entry} FOR e IN map_entries({map})])"
    members = f"[to_json(member.key)::VARCHAR || ': ' || {value} FOR member IN {entries}]"
    return f"'{{' || array_to_string({members}, ', ') || '}}'"
