"""A saved model's rankings for trec_eval, and its embeddings for use elsewhere."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import product
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np

from scsl_cli.common.arrays import Array, row_blocks
from scsl_cli.common.errors import InputError, NotKeptError
from scsl_cli.common.feedback import note
from scsl_cli.common.files import file_name, replacing
from scsl_cli.common.labels import FULL_GRADE
from scsl_cli.datasets.dataset import Dataset
from scsl_cli.datasets.export import save_arrays, split_arrays
from scsl_cli.experiments.history import row_stem
from scsl_cli.experiments.plan import Direction, EvaluationPlan
from scsl_cli.experiments.runner import Run
from scsl_cli.experiments.scoring import Block, Sides, require_unseen_queries
from scsl_cli.experiments.search import Embedder
from scsl_cli.methods.base import Role
from scsl_cli.retrieval.codes import CODE_SIMILARITIES, packed_sides
from scsl_cli.retrieval.similarity import best_items


def export_trec(run: Run, folder: Path, depth: int, in_subfolder: bool = False) -> None:
    """Write one qrels file for each direction, and one run for each finished row and direction.

    A row that searches only part of the gallery gets qrels of its own.
    """
    finished = {row.label for row in run.results.finished}
    trials = [o.trial for o in run.outcomes if o.trial.label in finished and not o.trial.repeat]
    embedders = [Embedder.from_saved(trial, run.job.plan) for trial in trials]
    if not embedders:
        return
    if in_subfolder:
        folder /= file_name(run.job.config.name)
    plan = run.job.plan
    for direction in plan.directions:
        stem = file_name(f"{direction.query}-to-{direction.gallery}")
        _write_lines(folder / f"{stem}.qrels", _qrels(run.job.dataset, plan, direction))
        for embedder in embedders:
            row = row_stem(embedder.trial.name, embedder.trial.variant)
            _write_lines(folder / f"{row}.{stem}.run", _run(embedder, direction, depth))
            if embedder.has_own_gallery:
                qrels = _qrels(embedder.dataset, plan, direction)
                _write_lines(folder / f"{row}.{stem}.qrels", qrels)
    note(f"wrote TREC runs and qrels to {folder}")
    if any(embedder.has_own_gallery for embedder in embedders):
        note("learnt codes under row_share have a gallery of their own: use the row's own qrels")


def export_embeddings(
    embedder: Embedder, splits: Sequence[str] | None, path: Path, packed: bool = False
) -> None:
    """Write a model's embeddings as `SPLIT_VIEW`, and as `SPLIT_VIEW_query` where those differ."""
    similarity = embedder.model.similarity
    if packed and similarity not in CODE_SIMILARITIES:
        raise InputError(
            f"--packed is for hash codes, and {embedder.trial.label} gives real values."
        )
    arrays: dict[str, Any] = {"similarity": np.array([similarity])}
    for split in splits or [name for name, rows in embedder.dataset.splits.items() if len(rows)]:
        embeddings = _embeddings(embedder, split, is_named=bool(splits))
        if packed:
            embeddings = {name: packed_sides(e, e, similarity)[0] for name, e in embeddings.items()}
        if embeddings:
            arrays |= split_arrays(embedder.dataset, split, embeddings)
    save_arrays(arrays, path, embedder.dataset)


def _embeddings(embedder: Embedder, split: str, is_named: bool) -> dict[str, Array]:
    """Return a split's embeddings. Those that the model cannot have are named in a note.

    Any other failure is raised, as is that of a whole split which --split has named.
    """
    model, arrays = embedder.model, {}
    lacking: dict[str, InputError] = {}
    roles: list[Role] = ["gallery", "query"] if model.has_roles else ["gallery"]
    for view, role in product(embedder.dataset.widths, roles):
        name = f"{view}_query" if role == "query" else view
        try:
            embeddings = embedder.embed_split(split, view, role)
            if role == "gallery":
                _require_searchable(embedder, split)
            arrays[name] = embeddings
        except InputError as error:
            # Fused and learnt codes may exist only for the items that are searched.
            is_of_database = role == "gallery" and model.database_mode in ("fused", "learnt")
            is_spare = is_of_database and split != embedder.plan.gallery
            if not is_spare and not isinstance(error, NotKeptError):
                raise InputError(f"{split}_{name}: {error}") from error
            lacking[f"{split}_{name}"] = error
    if lacking:
        message = f"{', '.join(lacking)} cannot be written: {next(iter(lacking.values()))}"
        if is_named and not arrays:
            raise InputError(message)
        note(message)
    return arrays


def _require_searchable(embedder: Embedder, split: str) -> None:
    """Refuse the gallery codes of a split that a run would refuse as its gallery."""
    plan = replace(embedder.plan, gallery=split)
    try:
        require_unseen_queries(embedder.model, embedder.trial.data, plan)
    except InputError as error:  # its remedy, another gallery, would not give these codes
        raise InputError(
            "database: fused makes an item's code from all its views, and these items hold the "
            "queries, so each would search a code that was made from it. Use the _query arrays, "
            "or database: view."
        ) from error


def _qrels(dataset: Dataset, plan: EvaluationPlan, direction: Direction) -> Iterator[str]:
    endings = np.array([f" {grade}\n" for grade in range(FULL_GRADE + 1)], object)
    for block, queries, items in _blocks_with_ids(dataset, plan, direction):
        for rows in row_blocks(len(queries), len(items)):
            grades = block.truth.grades(plan.measurement.relevance, rows)
            for query, row in zip(queries[rows], grades, strict=True):
                relevant = np.flatnonzero(row > 0)
                yield _lines(f"{query} 0 ", items[relevant], endings[row[relevant]])


def _run(embedder: Embedder, direction: Direction, depth: int) -> Iterator[str]:
    """Yield a TREC run's lines. The score counts down by rank, as trec_eval breaks ties by id."""
    plan, tag = embedder.plan, _trec_word(embedder.trial.label)
    of_queries = embedder.embed_split("test", direction.query, "query")
    of_gallery = embedder.embed_split(plan.gallery, direction.gallery, "gallery")
    for block, queries, items in _blocks_with_ids(embedder.dataset, plan, direction):
        embeddings = of_queries[block.queries], of_gallery[block.gallery]
        itself = np.arange(len(queries)) if block.truth.leave_self_out else None
        ranked = best_items(*embeddings, embedder.model.similarity, depth, itself)
        for query, (best, _) in zip(queries, ranked, strict=True):
            yield _lines(f"{query} Q0 ", items[best], _run_endings(len(best), tag))


@lru_cache(maxsize=1)
def _run_endings(depth: int, tag: str) -> Array:
    return np.array([f" {rank} {depth + 1 - rank} {tag}\n" for rank in range(1, depth + 1)], object)


def _lines(opening: str, items: Array, endings: Array) -> str:
    """Return a line for each item. Joining ready parts is far quicker than formatting each."""
    parts = [opening] * (3 * len(items))
    parts[1::3], parts[2::3] = items.tolist(), endings.tolist()
    return "".join(parts)


def _blocks_with_ids(
    dataset: Dataset, plan: EvaluationPlan, direction: Direction
) -> Iterator[tuple[Block, Array, Array]]:
    """Yield each block that is ranked by itself, with the TREC ids of its queries and items."""
    sides = Sides.from_dataset(dataset, plan)
    queries = np.array(_distinct_words(sides.queries.side(direction.query).ids), object)
    items = np.array(_distinct_words(sides.gallery.side(direction.gallery).ids), object)
    for block in sides.blocks(direction, plan):
        yield block, queries[block.queries], items[block.gallery]


def _distinct_words(ids: Array) -> list[str]:
    """Return ids as TREC fields, each with its row's number if any id repeats."""
    words = [_trec_word(name) for name in ids.astype(str)]
    if len(set(words)) == len(words):
        return words
    return [f"{word}#{row}" for row, word in enumerate(words)]


def _trec_word(text: str) -> str:
    """Return text as one TREC field, which can neither hold a space nor be empty."""
    return quote(text, safe="/@=") or "%"


def _write_lines(path: Path, lines: Iterable[str]) -> None:
    with replacing(path) as temporary, temporary.open("w", encoding="utf-8") as file:
        file.writelines(lines)
