"""Logs and progress, which go to standard error."""

import logging
import sys
from collections.abc import Iterable
from typing import TypeVar

import structlog
from rich.console import Console
from rich.progress import track

Item = TypeVar("Item")


def configure_logging(level: int = logging.INFO) -> None:
    """Readable lines on a terminal, JSON elsewhere."""
    readable = structlog.dev.ConsoleRenderer(exception_formatter=structlog.dev.plain_traceback)
    machine = [structlog.processors.format_exc_info, structlog.processors.JSONRenderer()]
    structlog.configure(
        processors=[
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper(fmt="iso"),
            *([readable] if sys.stderr.isatty() else machine),
        ],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=lambda *_: structlog.PrintLogger(sys.stderr),
    )


def progress(items: Iterable[Item], description: str, total: int | None = None) -> Iterable[Item]:
    """The items, with a progress bar if there is a terminal."""
    console = Console(stderr=True)
    return track(items, description, total=total, console=console, disable=not console.is_terminal)
