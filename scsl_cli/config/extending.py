"""`extends`: how a config's keys are laid over those of the configs that it builds on."""

from typing import Any

# A block that gives another value to one of these is about another thing, and inherits nothing.
# So one paper's scores are never shown under another's name.
_SUBJECTS = ("kind", "method", "file", "source")
# A value that is written as a block, such as {grid: [...]}, has just one of these keys.
_FORMS = {"grid", "each", "shared", "jaccard", "pca", "math"}


def merged(base: Any, own: Any) -> Any:
    """Return two blocks merged by key, with `own` winning. Any other value replaces the base's."""
    if not (isinstance(base, dict) and isinstance(own, dict)) or _replaces(base, own):
        return own
    return base | {key: merged(base.get(key), value) for key, value in own.items()}


def _replaces(base: dict[str, Any], own: dict[str, Any]) -> bool:
    if len(own) == 1 and own.keys() <= _FORMS:
        return True
    named = [key for key in _SUBJECTS if isinstance(own.get(key), str) and key in base]
    return any(own[key] != base[key] for key in named)
