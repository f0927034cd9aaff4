"""`--method` and `--tune`: which rows run, and whether they are tuned."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from scsl_cli.common.errors import InputError, about, suggestion
from scsl_cli.common.feedback import note
from scsl_cli.config.rows import MethodRow, is_spelt, split_label
from scsl_cli.config.schema import Config
from scsl_cli.methods.registry import ALL, FAMILIES, METHOD_NAMES, family_of, is_in_group
from scsl_cli.methods.spec import MethodSpec, installed_methods, names_code


def with_methods(config: Config, labels: Sequence[str], allow_code: bool = False) -> Config:
    """Return the config with only these rows or variants. A method that it lacks is added."""
    table: dict[str, MethodRow] = {}
    named: dict[str, MethodRow] = {}  # these must run, even beside `all` or a family
    for label in separate_labels(config, labels):
        if _is_group(config, label):
            table |= _rows_of_group(config, label)
            continue
        with about(f"--method {label}"):
            name, row = _chosen(config, label, allow_code)
            row = _joined(name, named[name], row) if name in named else row
        named[name] = replace(row, if_labelled=False)
        table.setdefault(name, row)
    for name, row in named.items():
        if table[name] is config.methods.get(name):  # a group adds the config's own variants
            with about(f"--method {name}"):
                named[name] = _joined(name, row, table[name])
    return config.with_rows(table | named or config.methods)


def note_groups(config: Config, labels: Sequence[str]) -> None:
    """Say how many methods `all` or a family stands for. `config` has only the chosen rows."""
    groups = [
        label.lower() for label in separate_labels(config, labels) if _is_group(config, label)
    ]
    if not groups:
        return
    text = f"--method {','.join(labels)} runs {len(config.methods)} methods on {config.name}"
    if ALL in groups:
        counts = Counter(family_of(row.method) for row in config.methods.values())
        text += ". --method " + ", ".join(f"{name} runs {counts[name]}" for name in FAMILIES)
    note(text)


def with_tuning(config: Config, tune: bool) -> Config:
    """Switch `tune` on every row. Grids that the config spells out still apply."""
    rows = {name: replace(row, tune=tune) for name, row in config.methods.items()}
    return config.with_rows(rows)


def row_named(config: Config, name: str) -> str | None:
    """Return the config's own spelling of a row's name, or None if it has no such row."""
    return next((own for own in config.methods if own.lower() == name.lower()), None)


def separate_labels(config: Config, labels: Sequence[str]) -> Iterator[str]:
    """Split labels at commas, but not within one variant, as in mine@bits=16,alpha=1."""
    for label in labels:
        if row_named(config, label):
            yield label
        else:
            yield from map(str.strip, re.split(r",(?![^,@]*=)", label))


def _chosen(config: Config, label: str, allow_code: bool) -> tuple[str, MethodRow]:
    name, spelt = (label, {}) if row_named(config, label) else split_label(label)
    if own := row_named(config, name):
        name, row = own, config.methods[own]
    elif names_code(name):
        name, row = name.rpartition(":")[2], MethodRow(MethodSpec.find(name, allow_code))
    elif name.lower() in (*METHOD_NAMES, *installed_methods()):
        name, row = name.lower(), MethodRow(MethodSpec.find(name))
    else:
        hint = suggestion(name, dict.fromkeys([*config.methods, *METHOD_NAMES, *FAMILIES]))
        raise InputError(f"{name} is not a row or a method. {hint}")
    return name, _narrowed(config, row, spelt) if spelt else row


def _narrowed(config: Config, row: MethodRow, spelt: dict[str, str]) -> MethodRow:
    """Return a row with one variant selected. A value that it does not list is added."""
    each = dict(row.each)
    for key, text in spelt.items():
        listed = (config.training.each | each).get(key, ())
        if any(is_spelt(value, text) for value in listed):
            continue
        if (declared := row.spec.parameter(key)) is None:
            raise InputError(f"this row has no variant with {key}={text}.")
        each[key] = (*listed, declared.coerce(text))
    params = {key: value for key, value in row.params.items() if key not in each}
    grids = {key: grid for key, grid in row.grids.items() if key not in each}
    return replace(row, params=params, grids=grids, each=each, only=(spelt,))


def _joined(name: str, first: MethodRow, second: MethodRow) -> MethodRow:
    """Return one row with the variants that either of two selections has."""
    if first.method != second.method or first.each.keys() != second.each.keys():
        raise InputError(
            f"{name} is also chosen with another class, or with other keys after @. "
            "Give each a row of its own in the config."
        )
    each = dict(first.each)
    for key, values in second.each.items():
        each[key] += tuple(value for value in values if value not in each[key])
    only = first.only + second.only if first.only and second.only else ()
    return replace(first, each=each, only=only)


def _is_group(config: Config, label: str) -> bool:
    """Return whether a label is `all` or a family. A row of that name comes first."""
    return label.lower() in (ALL, *FAMILIES) and row_named(config, label) is None


def _rows_of_group(config: Config, group: str) -> dict[str, MethodRow]:
    """Return the config's rows in a group, and then one for each of its other built-in methods."""
    own = {name: row for name, row in config.methods.items() if is_in_group(row.method, group)}
    return own | {
        name: MethodRow(MethodSpec.find(name), optional=True)
        for name in METHOD_NAMES
        if family_of(name) and is_in_group(name, group) and row_named(config, name) is None
    }
