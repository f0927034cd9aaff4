"""The errors that users see without a traceback, and helpers that word them."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import SequenceMatcher

ALIKE = 0.6
MOST_OFFERED = 25


class InputError(ValueError):
    """Bad input. The message names the file or key, the cause and the remedy."""


class MissingFilesError(InputError):
    """A dataset's source files are not where the config says."""


class MissingImagesError(MissingFilesError):
    """A list and some of its images are there, so it may have changed since it was last read."""


class NotKeptError(InputError):
    """A model cannot embed these items, as it has kept only those that its run scored."""


class OwnCodeError(Exception):
    """A user's class failed, or a worker died. `traceback` is text, so that it can be pickled."""

    def __init__(self, message: str, traceback: str = "") -> None:
        super().__init__(message, traceback)
        self.message, self.traceback = message, traceback

    def __str__(self) -> str:
        return self.message


def describe(error: Exception) -> str:
    """Return an error's message, after its type unless it was written for users."""
    if isinstance(error, InputError | OwnCodeError):
        return str(error)
    return f"{type(error).__name__}: {error}"


def suggestion(name: str, known: Iterable[str]) -> str:
    """Return a sentence that offers the nearest known name, or else lists them all."""
    likeness = {
        option: SequenceMatcher(None, option.lower(), name.lower()).ratio() for option in known
    }
    options = list(likeness)
    if max(likeness.values(), default=0) >= ALIKE:
        return f"Did you mean {max(options, key=likeness.__getitem__)}?"
    more = f" and {len(options) - MOST_OFFERED:,} more" if len(options) > MOST_OFFERED else ""
    return f"Choose from: {', '.join(options[:MOST_OFFERED]) or 'none'}{more}."


@contextmanager
def about(subject: object) -> Iterator[None]:
    """Put the name of a file or key before any InputError raised inside."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{subject}: {error}") from error


@contextmanager
def reading(path: object, what: str) -> Iterator[None]:
    """Turn whatever a parser raises on a damaged file into one InputError that names the file."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        cause = " ".join(str(error).split()).rstrip(".") or type(error).__name__
        raise InputError(f"{path} cannot be read as {what}: {cause}.") from error


@contextmanager
def needs_extra(extra: str, purpose: str) -> Iterator[None]:
    """Turn a failed import of an optional dependency into the command that installs it."""
    try:
        yield
    except ImportError as error:
        raise InputError(
            f"{purpose} needs the [{extra}] extra ({error.name or 'a package'} is missing). "
            f'In the project\'s folder, run: pip install ".[{extra}]"'
        ) from error
