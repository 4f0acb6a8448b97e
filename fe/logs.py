"""The server's log: one line on standard error for each event, as text or JSON."""

import logging
import traceback

import structlog
from structlog.typing import EventDict, ExcInfo, Processor

from qe.settings import Settings


def configure_logging(settings: Settings) -> None:
    """Libraries log through `logging`, so both kinds of record meet in its handler."""
    annotations: list[Processor] = [
        structlog.contextvars.merge_contextvars,
        structlog.stdlib.add_log_level,
        structlog.stdlib.add_logger_name,
        structlog.processors.TimeStamper("iso"),
        # As plain text: structlog's own tracebacks show local variables, and so passwords.
        structlog.processors.ExceptionRenderer(),
    ]
    if not settings.audit_log_literals:
        annotations[-1:] = [structlog.processors.ExceptionRenderer(_frames), _without_detail]
    formatter = structlog.stdlib.ProcessorFormatter
    handler = logging.StreamHandler()
    handler.setFormatter(formatter(_renderer(settings), foreign_pre_chain=annotations))
    logging.basicConfig(level=settings.sys_log_level, handlers=[handler], force=True)
    logging.captureWarnings(True)
    structlog.configure(
        processors=[*annotations, formatter.wrap_for_formatter],
        logger_factory=structlog.stdlib.LoggerFactory(),
    )


def _frames(exc_info: ExcInfo) -> str:
    """Where it happened, without the exception's message, which may quote a value."""
    kind, _, frames = exc_info
    return "".join([*traceback.format_tb(frames), kind.__name__])


def _without_detail(_: object, __: str, event: EventDict) -> EventDict:
    """An engine's own words may quote a value."""
    event.pop("detail", None)
    return event


def _renderer(settings: Settings) -> Processor:
    if settings.sys_log_format == "json":
        return structlog.processors.JSONRenderer()
    return structlog.dev.ConsoleRenderer(
        colors=False,
        repr_native_str=True,  # a user's name may hold a line break
        exception_formatter=structlog.dev.plain_traceback,
    )
