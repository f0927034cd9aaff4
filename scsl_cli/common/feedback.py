"""Notes and progress. The library reports them; the command line decides how they look."""

import logging
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

T = TypeVar("T")
ProgressDisplay = Callable[[Iterable[Any], str, int], Iterator[Any]]

logger = logging.getLogger("scsl")
_display: ProgressDisplay | None = None


def note(message: str) -> None:
    logger.warning(message)


def show_progress_with(display: ProgressDisplay | None) -> None:
    global _display
    _display = display


def track(steps: Iterable[T], description: str, total: int) -> Iterator[T]:
    return _display(steps, description, total) if _display and total > 1 else iter(steps)
