"""Notes and progress. The library reports them; the command line decides how they look."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Literal, Protocol, TypeVar

T = TypeVar("T")


class ProgressDisplay(Protocol):
    """What shows the progress that `track` and `count_down` report."""

    def track(self, steps: Iterable[T], description: str, total: int) -> Iterator[T]: ...

    def count_down(
        self, finished: Iterable[str], description: str, names: Sequence[str]
    ) -> None: ...


logger = logging.getLogger("scsl")
_display: ProgressDisplay | None = None


# A row's "protocol" note is a fact that a paper must print. Its "other" notes are diagnostics.
NoteKind = Literal["capped", "grid", "repeats", "published", "leak", "protocol", "skipped", "other"]


class Note(str):
    """A note's text, with a kind by which a table decides where to show it."""

    kind: NoteKind

    def __new__(cls, text: str, kind: NoteKind = "other") -> "Note":
        created = super().__new__(cls, text)
        created.kind = kind
        return created


def kind_of(text: str) -> NoteKind:
    """Return the kind of a note, which may be plain text."""
    return text.kind if isinstance(text, Note) else "other"


def note(message: str) -> None:
    """Tell the user something that is not a result, through the logger `scsl`."""
    logger.warning(message)


@contextmanager
def held_notes() -> Iterator[list[str]]:
    """Collect the notes of a block in place of showing them, for another process to show."""
    notes: list[str] = []

    def hold(record: logging.LogRecord) -> bool:
        notes.append(record.getMessage())
        return False

    logger.addFilter(hold)
    try:
        yield notes
    finally:
        logger.removeFilter(hold)


def show_progress_with(display: ProgressDisplay | None) -> None:
    global _display
    _display = display


def track(steps: Iterable[T], description: str, total: int) -> Iterator[T]:
    """Iterate over steps, with a progress bar if the command line shows them."""
    return _display.track(steps, description, total) if _display and total > 1 else iter(steps)


def count_down(finished: Iterable[str], description: str, names: Sequence[str]) -> None:
    """Run named tasks to their end, while the command line shows which are left.

    `finished` does the work, and yields each of `names` once its task is done.
    """
    if _display:
        _display.count_down(finished, description, names)
    else:
        list(finished)
