"""Building a dataset when it is missing, damaged or out of date, and otherwise leaving it alone."""

import os
from contextlib import suppress
from pathlib import Path
from weakref import WeakKeyDictionary

from scsl_cli.common.errors import InputError, MissingFilesError
from scsl_cli.common.feedback import note
from scsl_cli.common.files import replacing, stamp
from scsl_cli.common.hdf5 import CHECKSUM, DamagedFileError, read_json
from scsl_cli.datasets import known_hashes, versions
from scsl_cli.datasets.caveats import find_caveats
from scsl_cli.datasets.collection import Source, Subset, require_items
from scsl_cli.datasets.dataset import MOST_HASHED_DENSE, Dataset, load_dataset, with_subset
from scsl_cli.datasets.reader import DatasetFile, open_first_time, open_unchecked
from scsl_cli.datasets.recipe import Recipe, has_settings, settings_of
from scsl_cli.datasets.writer import write_dataset

HDF5_SIGNATURE = b"\x89HDF\r\n\x1a\n"
HEADER_BYTES = 4096  # a dataset's format is named within these

_leases: WeakKeyDictionary[DatasetFile, object] = WeakKeyDictionary()


def prepared(path: Path, source: Source | None, subset: Subset, force: bool = False) -> Dataset:
    """The dataset that `source` makes. It reads alike to the end, even if `path` is rebuilt."""
    if not os.access(path, os.F_OK):
        if source is None:
            raise InputError(
                f"{path} does not exist, and there is no dataset.source to build it from."
            )
        source.files()  # missing files are reported before any folder is made
    with versions.turn_to_prepare(path):
        dataset = load_dataset(path) if source is None else _up_to_date(path, source, subset, force)
        assert dataset.file is not None
        _leases[dataset.file] = versions.lease(path, dataset.file.checksum)
    dataset = with_subset(dataset, subset)
    if "cites" not in dataset.provenance:
        _complete_provenance(dataset, source)
    return dataset


def open_subset(path: Path, subset: Subset) -> Dataset:
    return with_subset(load_dataset(path), subset)


def _up_to_date(path: Path, source: Source, subset: Subset, force: bool) -> Dataset:
    existing = _sound_dataset(path, source, force)
    try:
        recipe = Recipe.of(source, subset, path)
    except MissingFilesError:
        if existing is None or force or not _serves_without_files(existing, source, subset):
            raise
        note(f"using {path} as it is: the files of its source are not here")
        return existing
    if existing is None or force:
        return _build(path, source, recipe, existing)

    stored = existing.provenance.get("recipe")
    if not stored:
        raise InputError(
            f"{path} was not built by scsl prepare, so it is not replaced. "
            "Remove dataset.source to use it, or run scsl prepare --force."
        )
    if recipe.made(stored):
        return existing
    if _is_better_kept(existing) and recipe.made_version_1(stored, path):
        note(f"using {path} as an earlier scsl built it; scsl prepare --force builds it afresh")
        return existing
    if restored := _restore(path, recipe, existing):
        return restored
    note(f"rebuilding {path}: its source settings or files have changed")
    return _build(path, source, recipe, existing)


def _sound_dataset(path: Path, source: Source, force: bool) -> Dataset | None:
    """None if there is none, or a damaged one that can be built again."""
    if not os.access(path, os.F_OK):
        return None
    try:
        return load_dataset(path)
    except DamagedFileError as damage:
        try:
            is_source_file = any(path.samefile(file) for file in source.files())
        except MissingFilesError:
            raise damage from None
        if is_source_file or not (force or _was_a_dataset(path)):
            raise
        note(f"rebuilding {path}: it is damaged, or was edited")
        return None


def _was_a_dataset(path: Path) -> bool:
    """A file of the user's that merely fails to open is not to be overwritten."""
    with path.open("rb") as file:
        header = file.read(HEADER_BYTES)
    is_stump = len(header) < HEADER_BYTES and HDF5_SIGNATURE.startswith(header[:8])
    return is_stump or b"scsl-dataset" in header


def _serves_without_files(existing: Dataset, source: Source, subset: Subset) -> bool:
    """It was made with these settings, or was brought from elsewhere to stand in for them."""
    stored = existing.provenance.get("recipe", {})
    is_of_other_kind = stored.get("source", {}).get("kind") != source.kind
    return is_of_other_kind or has_settings(stored, settings_of(source, subset))


def _is_better_kept(dataset: Dataset) -> bool:
    """Of format version 1: it cannot be rebuilt, or its saved models might then not serve."""
    if not os.access(dataset.path.parent, os.W_OK):
        return True
    encoders = dataset.provenance.get("encoders", {}).values()
    if any(encoder.get("kind") != "words" for encoder in encoders):
        return True
    most_rows = max(len(split) for split in dataset.splits.values())
    return most_rows * max(dataset.widths.values()) > MOST_HASHED_DENSE


def _restore(path: Path, recipe: Recipe, existing: Dataset) -> Dataset | None:
    """Put back a kept file that this recipe made, if there is a sound one."""
    for kept in versions.kept_folder(path).glob("*.h5"):
        with suppress(InputError):
            with open_first_time(kept, path) as file:
                provenance = read_json(file, "provenance", {})
                would_hide_real_data = provenance.get("generated") and not existing.generated
                if would_hide_real_data or not recipe.made(provenance.get("recipe", {})):
                    continue
                DatasetFile.of(path, file)  # raises if it is damaged
            _keep(existing)
            versions.restore(path, kept)
            return load_dataset(path)
    return None


def _build(path: Path, source: Source, recipe: Recipe, existing: Dataset | None) -> Dataset:
    subset = recipe.settings["subset"]
    with replacing(path) as temporary:  # an unwritable folder is reported before the slow work
        collection = source.read(subset, versions.cache_folder(path))
        if existing and collection.generated and not existing.generated:
            raise InputError(f"{path} holds real data, which generated data will not replace.")
        sizes = {name: len(rows) for pool in collection.pools for name, rows in pool.rows.items()}
        require_items(sizes, subset)
        caveats = write_dataset(temporary, collection, recipe.as_stored(), source.citations())
        with open_unchecked(temporary) as file:
            checksum = file.attrs[CHECKSUM]
        if existing:
            _keep(existing)
    known_hashes.remember(path, [stamp(path)], checksum)
    versions.remove_idle(path)
    note(f"prepared {path}")
    for caveat in caveats:
        note(caveat)
    return load_dataset(path)


def _keep(dataset: Dataset) -> None:
    assert dataset.file is not None
    versions.keep(dataset.path, dataset.file.checksum)


def _complete_provenance(dataset: Dataset, source: Source | None) -> None:
    """A file of format version 1, or one made by hand, has no citations and was not examined."""
    provenance = dataset.provenance
    provenance["cites"] = list(source.citations()) if source else []
    found = find_caveats(dataset.splits, dataset.label_names)
    provenance["caveats"] = [*provenance.get("caveats", []), *found]
