"""Which of the names among a dataset's labels stand for "no label"."""

import re
from collections.abc import Collection

from scsl_cli.common.errors import InputError
from scsl_cli.datasets.formats.text.cells import MISSING, is_number, plain, whole_number

# Among class ids these can be nothing else. Among names, some may be classes.
MISSING_NUMBER = (*MISSING, "None", "none", "na", "?", ".", "-")

_MAY_BE_MISSING = re.compile(
    r"[?.*/_–—-]+|\\N|#[A-Z/0]+[!?]|\W*(n\W?a|nan|nat|tbd|null|none|nil|nd|unk|unknown|missing|undefined"
    r"|unlabell?ed|unassigned|unclassified|no.?(label|class)|not.?(available|applicable))\W*",
    re.IGNORECASE,
)


def missing_marks(names: set[str], no_label: Collection[str] | None) -> set[str]:
    """Return the names that mean no label: those of the config's `no_label`, or the usual ones.

    Raises InputError for a name that may be a class just as well.
    """
    are_ids = all(map(is_number, names.difference(MISSING_NUMBER)))
    if no_label is not None:
        marks = set(map(plain, no_label)) | ({"nan"} if are_ids else set())
        listed = {name for name in names if plain(name) in marks}
        return listed | _unlabelled_id(names - listed) if no_label else listed

    missing = names.intersection(MISSING_NUMBER if are_ids else MISSING)
    if any(re.fullmatch("[A-Z]{2}", name) for name in names - missing):  # EU, NA, SA
        missing.discard("NA")
    missing |= _unlabelled_id(names - missing)
    classes = names - missing
    doubtful = set(filter(_MAY_BE_MISSING.fullmatch, classes))
    if set(map(plain, classes)) != {"-1", "1"}:
        doubtful |= set(filter(_is_negative, classes))
    if doubtful:
        raise InputError(
            f"'{min(doubtful)}' may be a class, or mark the items that have no label. If it is a "
            f"mark, set no_label: {sorted(missing | doubtful)}; if a class, no_label: "
            f"{sorted(name for name in missing if plain(name) != '-1')}."
        )
    return missing


def _unlabelled_id(names: set[str]) -> set[str]:
    """Return the spellings of scikit-learn's -1, unless it may lie on a scale, as in -1, 0, 1."""
    minus_one = {name for name in names if plain(name) == "-1"}
    others = names - minus_one
    is_scale = set(map(plain, others)) <= {"0", "1"} or any(map(_is_negative, others))
    return set() if is_scale else minus_one


def _is_negative(name: str) -> bool:
    return (whole_number(name) or 0) < 0
