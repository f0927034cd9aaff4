"""Keeping the columns that serve as labels or ids out of the features."""

from collections import defaultdict
from collections.abc import Hashable
from itertools import takewhile
from typing import Any

import numpy as np

from scsl_cli.common.arrays import Array
from scsl_cli.common.errors import InputError
from scsl_cli.common.feedback import note
from scsl_cli.datasets.formats.columns import Content, IdColumn, Reserved
from scsl_cli.datasets.formats.reference import Reference
from scsl_cli.datasets.formats.text.cells import is_number, whole_number
from scsl_cli.datasets.formats.text.delimited import SAMPLE_ROWS

FEWEST_DISTINCT_IDS = 8  # fewer values could be a feature's by chance


def matrix_beside(features: Reference, ids: Reference) -> Any:
    """Return a matrix of features, less the column of `ids` if they are in the same table."""
    in_use = ColumnsInUse()
    in_use.add_ids(ids, ids.listed_names())
    return in_use.features(features).values


class ColumnsInUse:
    """The columns that have been read as labels or ids so far."""

    def __init__(self) -> None:
        self.columns: dict[Hashable, set[int]] = defaultdict(set)
        self.whole_arrays: set[Hashable] = set()
        self.id_headings: set[str] = set()
        self.numeric_ids: list[Array] = []
        self.labels: dict[str, list[str]] = {}

    def add_ids(self, reference: Reference, ids: Content) -> None:
        """Reserve a column of ids, and remember its heading and values to know its copies by."""
        self._add(reference, ids)
        numbers = [whole_number(name) for name in takewhile(is_number, map(str, ids.values))]
        is_numeric = len(numbers) == len(ids.values) and None not in numbers
        if is_numeric and len(set(numbers)) >= FEWEST_DISTINCT_IDS:
            self.numeric_ids.append(np.array(numbers, float))
        self.id_headings.update(
            heading.lower() for heading in ids.header or () if _is_word(heading)
        )

    def add_labels(self, reference: Reference, labels: Content) -> None:
        """Reserve columns of labels, and remember their first values to know their copies by."""
        self._add(reference, labels)
        first_rows = labels.values[:SAMPLE_ROWS]
        columns = first_rows.reshape(len(first_rows), -1).T
        for heading, column in zip(labels.header or (), columns, strict=False):
            if _is_word(heading):
                self.labels[heading.lower()] = [str(value) for value in column]

    def beside_labels(self, reference: Reference) -> Reserved:
        """Return the columns of ids, which are to be left out of a table of labels."""
        return Reserved(id_headings=self.id_headings) if reference.is_table else Reserved()

    def _reserved_in(self, reference: Reference) -> Reserved:
        if reference.table_key in self.whole_arrays:
            raise InputError(f"{reference} holds the labels or ids, and so cannot be a view too.")
        return Reserved(self.columns[reference.table_key], self.id_headings, self.labels)

    def features(self, reference: Reference) -> Content:
        """Read a view, less the columns in use and their copies."""
        content = reference.features(self._reserved_in(reference))
        if reference.is_text and not reference.columns and not reference.name:
            return self._without_copy_of_ids(reference, content)
        return content

    def _without_copy_of_ids(self, reference: Reference, content: Content) -> Content:
        """Drop a column that holds exactly the ids in use, whatever its heading."""
        values = content.values
        for ids in self.numeric_ids:
            if len(ids) != len(values) or values.shape[1] < 2:
                continue
            for column in np.flatnonzero(values.max(axis=0) == ids.max()).tolist():
                if np.array_equal(np.sort(values[:, column]), np.sort(ids)):
                    assert content.columns is not None
                    described = f"column {content.columns[column] + 1}"
                    note(f"{reference}: left out of the features: {described} (ids)")
                    own = values[:, column].astype(np.int64).astype(str).tolist()
                    id_column = IdColumn(f"{reference} ({described})", "", own)
                    return Content(np.delete(values, column, axis=1), id_column=id_column)
        return content

    def _add(self, reference: Reference, content: Content) -> None:
        if content.columns is None:
            self.whole_arrays.add(reference.table_key)
        else:
            self.columns[reference.table_key].update(content.columns)


def _is_word(heading: str) -> bool:
    """Return whether a person chose this heading. Those of pandas and R recur in any table."""
    return bool(heading.lstrip("VX").strip("0123456789")) or heading in ("V", "X")
