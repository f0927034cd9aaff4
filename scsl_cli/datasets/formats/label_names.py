"""Matching `label_names` to the labels' columns or class ids."""

from collections.abc import Sequence

from scsl_cli.common.errors import InputError
from scsl_cli.common.labels import folded
from scsl_cli.datasets.formats.text.cells import whole_number


def named_columns(header: Sequence[str], given: list[str]) -> list[str]:
    """Return the names of a label matrix's columns: `given`, unless it reorders their headings."""
    _require_one_each(header, given)
    if _as_ids(header) is not None:
        return given
    if (respelt := _respelt(header, given)) is not None:
        return respelt
    headings = list(map(folded, header))
    for heading, name in zip(header, given, strict=True):
        if folded(name) != folded(heading) and folded(name) in headings:
            raise InputError(
                f"label_names would call the column {heading} '{name}', which heads another. "
                "List the names in the order of the columns, or remove label_names."
            )
    return given


def named_classes(found: Sequence[str], given: list[str]) -> list[str]:
    """Return the names of classes: `given` is in ascending order of their ids.

    Classes that have names already cannot be given others, as nothing says which is which.
    """
    _require_one_each(found, given)
    if (ids := _as_ids(found)) is not None:
        name_of_id = dict(zip(sorted(ids), given, strict=True))
        return [name_of_id[class_id] for class_id in ids]
    if (respelt := _respelt(found, given)) is not None:
        return respelt
    raise InputError(
        f"the labels are names already, such as '{found[0]}', and label_names has other ones. "
        "Remove label_names."
    )


def _require_one_each(found: Sequence[str], given: list[str]) -> None:
    if len(given) != len(found):
        raise InputError(f"label_names has {len(given)} names for {len(found)} labels.")


def _as_ids(names: Sequence[str]) -> list[int] | None:
    """Return the names as numbers, if each is a different whole one. True and False are names."""
    ids = [whole_number(name) for name in names if not name.isalpha()]
    whole = [number for number in ids if number is not None]
    return whole if len(set(whole)) == len(names) else None


def _respelt(found: Sequence[str], given: list[str]) -> list[str] | None:
    """Return the found names as `given` spells them, or None if it has other names."""
    spelling = {folded(name): name for name in given}
    if sorted(spelling) != sorted(map(folded, found)):
        return None
    return [spelling[folded(name)] for name in found]
