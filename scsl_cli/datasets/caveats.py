"""What a reader should know of a dataset, though its figures are right. `leaks` has the rest."""

from collections.abc import Iterator, Mapping

import numpy as np

from scsl_cli.datasets.duplicates import CHANCE_COPIES, most_repeated, row_keys
from scsl_cli.datasets.split import MANY_ROWS, Split, rows_of_unknown_labels


def find_caveats(
    splits: Mapping[str, Split], label_names: list[str], are_held_out: bool = False
) -> list[str]:
    """Return each caveat as whole sentences, for a table's notes.

    `are_held_out` says that the test classes are meant to be unseen.
    """
    splits = {name: split for name, split in splits.items() if len(split)}
    caveats = [*_missing_views(splits), *_rows_of_zeros(splits)]
    if label_names:
        caveats += _unlabelled_rows(splits)
        caveats += () if are_held_out else _unseen_classes(splits)
        if repeats := repeated_test_rows(splits["test"]):
            caveats.append(f"{repeats}, and each is ranked as often as it is repeated.")
    return caveats


def repeated_test_rows(test: Split) -> str | None:
    """Say which view repeats many of its rows, unless the dataset knows them as one item's."""
    if test.repeats_rows:
        return None
    view, items = most_repeated(test.views, test.labels.shape[1])
    count = items.max() + 1
    if len(test) - count <= max(MANY_ROWS * len(test), CHANCE_COPIES):
        return None
    return f"View {view} repeats {count:,} different rows in its {len(test):,} test rows"


def _missing_views(splits: Mapping[str, Split]) -> Iterator[str]:
    for view in splits["test"].views:
        lacking = {name: s.item_count - s.side(view).item_count for name, s in splits.items()}
        if counts := [f"{count:,} {name}" for name, count in lacking.items() if count]:
            yield f"View {view} is missing in {' and '.join(counts)} items."
    if not all(split.paired.all() for name, split in splits.items() if name != "train"):
        yield "An item is a query, or is searched, only in the views that it has."


def _unlabelled_rows(splits: Mapping[str, Split]) -> Iterator[str]:
    if "train" in splits and (count := np.sum(~splits["train"].labelled)):
        yield f"{count:,} of {len(splits['train']):,} train rows have no label."


def _rows_of_zeros(splits: Mapping[str, Split]) -> Iterator[str]:
    for view in splits["test"].views:
        shares = {n: np.mean(row_keys(s.side(view).views[view]) == 0) for n, s in splits.items()}
        if many := [f"{share:.0%} of {n}" for n, share in shares.items() if share >= MANY_ROWS]:
            yield f"View {view} is all zeros in {' and '.join(many)} rows, which are kept."


def _unseen_classes(splits: Mapping[str, Split]) -> Iterator[str]:
    if "train" not in splits:
        return
    test = splits["test"]
    unseen = rows_of_unknown_labels(test.labels, splits["train"].labels)
    if unseen >= MANY_ROWS * len(test):
        yield f"{unseen:,} of {len(test):,} test rows have only labels that no train item has."
