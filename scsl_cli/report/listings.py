"""The tables of `scsl methods`, `inspect`, `prepare` and `search`, each with its JSON."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from inspect import getdoc
from pathlib import Path
from textwrap import shorten
from typing import Any, NamedTuple

import numpy as np

from scsl_cli.common.arrays import Labels
from scsl_cli.common.hdf5 import stored_kind
from scsl_cli.common.settings import settings_text, value_text
from scsl_cli.datasets.dataset import Dataset, load_dataset
from scsl_cli.datasets.formats.entry import ArrayEntry
from scsl_cli.datasets.formats.reference import Reference
from scsl_cli.datasets.inspecting import dataset_settings, holds_codes, survey
from scsl_cli.datasets.split import Split
from scsl_cli.experiments.search import Hit
from scsl_cli.methods.base import Method
from scsl_cli.methods.model_files import load_model
from scsl_cli.methods.parameters import Parameter, parameters_of, plain
from scsl_cli.methods.registry import method_class
from scsl_cli.report.tables.table import Cell, Number, Table, columns

LONGEST_TEXT = 40
DEFAULT_WITH_LABELS, DEFAULT_WITHOUT_LABELS, DEFAULT_WITHOUT_TRAINING = "scsl", "cca", "identity"


class Listing(NamedTuple):
    tables: list[Table]
    json: dict[str, Any]


def methods_listing(names: Sequence[str], in_detail: bool) -> Listing:
    described = [_describe(method_class(name)) for name in names]
    tables = (
        [_parameter_table(method) for method in described] if in_detail else [_overview(described)]
    )
    return Listing(tables, {"methods": described})


def _describe(method: type[Method]) -> dict[str, Any]:
    return {
        "name": method.name,
        "summary": (getdoc(method) or "").splitlines()[0],
        "reference": method.reference,
        "supervised": method.supervised,
        "labels_optional": method.labels_optional,
        "views": "2" if method.two_views_only else "2 or more",
        "parameters": {name: _describe_parameter(p) for name, p in parameters_of(method).items()},
    }


def _describe_parameter(declared: Parameter) -> dict[str, Any]:
    described = {
        "default": declared.default,
        "grid": list(declared.grid),
        "meaning": declared.meaning,
    }
    if choice := declared.choice:
        described |= {"fixed": choice.fixed, "main": choice.is_main}
    return described


def _overview(methods: list[dict[str, Any]]) -> Table:
    rows: list[list[Cell]] = [
        [
            m["name"],
            "optional" if m["labels_optional"] else "yes" if m["supervised"] else "no",
            m["views"],
            m["reference"],
            " ".join(m["parameters"]),
        ]
        for m in methods
    ]
    head = columns("method", "labels", "views", "reference", "parameters")
    return Table("Methods", head, rows, ["scsl methods NAME explains a method's parameters."])


def _parameter_table(method: dict[str, Any]) -> Table:
    rows: list[list[Cell]] = [
        [
            name,
            "chosen" if "fixed" in p else "" if p["default"] is None else value_text(p["default"]),
            ", ".join(map(value_text, p["grid"])),
            p["meaning"],
        ]
        for name, p in method["parameters"].items()
    ]
    head = columns("parameter", "default", "tuning grid", "meaning")
    notes = [method["summary"], f"Reference: {method['reference']}."]
    if fixed := {name: p["fixed"] for name, p in method["parameters"].items() if "fixed" in p}:
        notes.append("chosen: if it is left unset, a search on held-out training items sets it.")
    if main := next((name for name in fixed if method["parameters"][name]["main"]), None):
        notes.append(
            f"Give {main}, and nothing is searched. The fixed values are {settings_text(fixed)}."
        )
    return Table(method["name"], head, rows, notes, {"method": method["name"]})


def file_listing(path: Path) -> Listing:
    kind = stored_kind(Reference(path).existing_path())
    if kind == "dataset":
        return dataset_listing(load_dataset(path))
    return _model_listing(path, load_model(path)) if kind == "model" else _arrays_listing(path)


def dataset_listing(dataset: Dataset) -> Listing:
    """List what was read: the splits first, then each label with its counts."""
    origin = dataset.provenance.get("origin", "not recorded")
    labels = {name: _labels_of_items(split) for name, split in dataset.splits.items()}
    counts = {name: matrix.sum(axis=0).tolist() for name, matrix in labels.items()}
    tables = [_splits_table(dataset, labels, origin)]
    if dataset.label_names:
        rows: list[list[Cell]] = [
            [label, *(Number(of_split[column], 0) for of_split in counts.values())]
            for column, label in enumerate(dataset.label_names)
        ]
        tables.append(Table("Items by label", columns("label", *counts), rows))
    summary = {
        "path": str(dataset.path),
        **{name: len(matrix) for name, matrix in labels.items()},
        "labels": len(dataset.label_names),
        "views": dataset.widths,
        "generated": dataset.generated,
        "origin": origin,
        "caveats": dataset.findings,
    }
    label_counts = {n: dict(zip(dataset.label_names, c, strict=True)) for n, c in counts.items()}
    return Listing(tables, {"dataset": summary, "label_counts": label_counts})


def _labels_of_items(split: Split) -> Labels:
    """Return the labels of a split's items: an image counts once, however many captions it has."""
    if not split.repeats_rows:
        return split.labels
    if not split.paired.all():
        return split.labels[np.unique(split.items, return_index=True)[1]]
    return min((split.side(view) for view in split.views), key=len).labels


def _splits_table(dataset: Dataset, labels: dict[str, Labels], origin: str) -> Table:
    counts = {"items": [len(matrix) for matrix in labels.values()]}
    for view in dataset.widths:
        sizes = [len(split.side(view)) for split in dataset.splits.values()]
        if sizes != counts["items"]:
            counts[f"{view} rows"] = sizes
    if dataset.label_names:
        counts["multi-label"] = [int((m.sum(axis=1) > 1).sum()) for m in labels.values()]
    rows: list[list[Cell]] = [
        [name, *(Number(column[index], 0) for column in counts.values())]
        for index, name in enumerate(labels)
    ]
    views = ", ".join(f"{name} ({width} features)" for name, width in dataset.widths.items())
    notes = [f"Views: {views}. Labels: {len(dataset.label_names)}.", f"Origin: {origin}."]
    notes += dataset.findings
    return Table(str(dataset.path), columns("split", *counts), rows, notes)


def _model_listing(path: Path, model: Method) -> Listing:
    params = plain(model.get_params() | model.effective_params_)
    views = dict(zip(model.view_names_, model.widths_, strict=True))
    rows: list[list[Cell]] = [[name, value_text(value)] for name, value in params.items()]
    notes = [f"Features by view: {settings_text(views)}."]
    table = Table(f"{path}: {model.name}", columns("parameter", "value"), rows, notes)
    return Listing([table], {"method": model.name, "params": params, "views": views})


def _arrays_listing(path: Path) -> Listing:
    entries, source = survey(path)
    config = {
        "dataset": dataset_settings(path.stem, source),
        "methods": _first_rows(source, entries),
    }
    rows: list[list[Cell]] = [
        [name or path.name, " × ".join(map(str, entry.shape)), entry.kind]
        for name, entry in entries.items()
    ]
    arrays = [{"name": name, "shape": e.shape, "type": e.kind} for name, e in entries.items()]
    table = Table(str(path), columns("array", "shape", "type"), rows)
    return Listing([table], {"arrays": arrays, "config": config})


def _first_rows(source: dict[str, Any], entries: Mapping[str, ArrayEntry]) -> dict[str, Any]:
    """Return the rows of a first config: one method that can run on such data."""
    if source["kind"] == "files":
        has_labels = entries[""].shape[1] > 2
    elif not source.keys() & {"train", "all"} and holds_codes(source["test"]["views"]):
        return {"codes": {"method": DEFAULT_WITHOUT_TRAINING, "similarity": "hamming"}}
    elif not source.keys() & {"train", "all", "gallery"}:
        return {DEFAULT_WITHOUT_TRAINING: None}
    else:
        has_labels = "labels" in source.get("all", source.get("test", {}))
    return {DEFAULT_WITH_LABELS if has_labels else DEFAULT_WITHOUT_LABELS: {"tune": True}}


def hits_listing(title: str, score_name: str, hits: Sequence[Hit]) -> Listing:
    def shown(hit: Hit) -> dict[str, Cell | None]:
        return {
            "id": hit.id,
            score_name: Number(hit.score, 0 if "distance" in score_name else 4),
            "relevant": {True: "yes", False: "no", None: None}[hit.relevant],
            "labels": ", ".join(hit.labels),
            "text": hit.text and shorten(hit.text, LONGEST_TEXT, placeholder="..."),
            "image": hit.image and hit.image.removeprefix(f"{Path.cwd()}{os.sep}"),
        }

    records = [{k: cell for k, cell in shown(hit).items() if cell is not None} for hit in hits]
    rows: list[list[Cell]] = [[Number(rank, 0), *r.values()] for rank, r in enumerate(records, 1)]
    listed = [{"rank": rank, **asdict(hit)} for rank, hit in enumerate(hits, 1)]
    table = Table(title, columns("rank", *records[0] if records else ()), rows)
    return Listing([table], {"score": score_name, "results": listed})
