"""Opening a config's dataset, and building it first if it is missing, damaged or out of date.

Each build is a file in `scsl-versions/NAME/` that is named by its recipe and never changes, and
`dataset.path` is a hard link to the one last used. A job reads that file and not the link, and
every write is a rename. So jobs that run at once need no locks.
"""

import json
import os
import time
from collections.abc import Callable
from contextlib import chdir, nullcontext, suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import h5py

from scsl_cli.common.errors import InputError, MissingFilesError, MissingImagesError, reading
from scsl_cli.common.feedback import note
from scsl_cli.common.files import (
    LONGEST_NAME_BYTES,
    digest,
    link,
    stamp,
    temporary_beside,
)
from scsl_cli.common.hdf5 import DamagedFileError
from scsl_cli.datasets.collection import ItemFilter, Source, require_items
from scsl_cli.datasets.dataset import Dataset, Shape, load_all_items
from scsl_cli.datasets.file_hashes import hash_of_files
from scsl_cli.datasets.outdated import Stamps, model_stamps, why_features_differ, why_outdated
from scsl_cli.datasets.reader import (
    DatasetFile,
    is_plain_hdf5,
    recipe_digest,
    record_use,
    remember_hash,
    versions_folder,
    was_a_dataset,
)
from scsl_cli.datasets.sources import plain
from scsl_cli.datasets.sources.registry import parse_source
from scsl_cli.datasets.writer import write_dataset
from scsl_cli.upgrade import serves_as_built

# The versions last used stay, so that going back to one costs nothing.
MOST_VERSIONS = 8
MOST_VERSION_BYTES = 2e9
IN_USE_SECONDS = 24 * 3600


def open_dataset(
    path: Path,
    source: Source | None,
    wanted: ItemFilter,
    *,
    own_path: Path | None = None,
    source_is_set: bool = False,
    force: bool = False,
) -> Dataset:
    """Open the dataset at `path`, up to date. It reads alike to the end, whatever other jobs do.

    Args:
        path: A plain HDF5 file of the user's, a prepared dataset, or where to build one.
        source: The config's source, if it has one.
        wanted: The items to keep. Classes that the source wants unseen are not held out yet.
        own_path: The config's own path, if the command line named another as `path`. A dataset
            that is named so is never replaced by other data.
        source_is_set: Whether the command line changed the source.
        force: Build it again even if nothing has changed.
    """
    home = own_path or path  # what is derived from a user's file goes beside this
    may_stand_in = source is None or (source.is_published and not source_is_set)
    if is_plain_hdf5(path):
        if not may_stand_in:
            raise _either_could_be_meant(path)
        file, is_own = _from_plain_file(path, wanted, home, force), True
    elif source is not None and (own_path is None or not os.access(path, os.F_OK)):
        file, is_own = _from_source(path, source, wanted, force, may_use_other=may_stand_in)
    else:
        file = _given_dataset(path, home)
        if source is not None and _is_same_text(file.recipe.get("source"), _settings_of(source)):
            file, is_own = _from_source(path, source, wanted, force, may_use_other=False)
        elif may_stand_in:
            file, is_own = _from_own_recipe(path, file, home, force), bool(own_path)
        else:
            raise _either_could_be_meant(path)

    if is_own and wanted.subset != "all":
        note(f"only the {wanted.subset} items of {path} are used, as dataset.subset says")
    record_use(file.path)
    dataset = Dataset.from_file(file, path, str(path) if is_own else None)
    if "cites" not in file.provenance:
        file.provenance["cites"] = list(source.citations()) if source and not is_own else []
    return dataset.with_subset(wanted.subset, wanted.unlabelled)


def shape_of(path: Path, wanted: ItemFilter, own_path: Path | None = None) -> Shape:
    """Return the shape of a plain file, or of a prepared dataset as it is."""
    if is_plain_hdf5(path):
        return open_dataset(path, None, wanted, own_path=own_path).shape
    return load_all_items(path).with_subset(wanted.subset).shape


def is_source_file(path: Path, dataset: Dataset) -> bool:
    """Return whether a dataset is built from the file at `path`."""
    if not path.exists():
        return False
    recipe = dataset.provenance.get("recipe", {})
    try:
        return any(map(path.samefile, _source_in(recipe).files()))
    except MissingFilesError:  # the others cannot be listed then, so go by the file's name
        settings = json.dumps(recipe, ensure_ascii=False)
        return any(f"{before}{path.name}" in settings for before in '"/\\')


def _either_could_be_meant(path: Path) -> InputError:
    return InputError(
        f"{path} holds other data than dataset.source gives, and either could be meant. To use "
        f"the file, give --data {path}. To use the source, set another dataset.path."
    )


def _given_dataset(path: Path, home: Path) -> DatasetFile:
    """Verify a dataset that the config's source is not to build."""
    if not os.access(path, os.F_OK):
        raise InputError(f"{path} does not exist, and there is no dataset.source to build it from.")
    with reading(path, "a dataset"):
        if not h5py.is_hdf5(path) and not was_a_dataset(path):
            raise InputError(
                f"{path} is not an HDF5 file. For a config that reads other formats, run: "
                f"scsl inspect {path} --write mine.yaml"
            )
    return DatasetFile.verify(path, versions_folder(home))


def _from_plain_file(path: Path, wanted: ItemFilter, home: Path, force: bool) -> DatasetFile:
    """Return the prepared copy of a plain file. Nothing links to it, and the file is only read."""
    source = plain.PlainSource(kind=plain.KIND, path=path)
    source.files()  # another layout is reported before any folder is made
    versions = Versions.writable_for(home)
    recipe = DatasetRecipe.from_source(source, wanted, versions.folder)
    found = None if force else versions.find(recipe.as_stored())
    return found or versions.build(recipe, path, f"prepared a copy of {path} in {versions.folder}")


def _from_source(
    path: Path, source: Source, wanted: ItemFilter, force: bool, may_use_other: bool
) -> tuple[DatasetFile, bool]:
    """Bring `path` up to date with a source. Return its file, and whether that only stands in.

    With `may_use_other`, a dataset of another kind stands in for a source whose files are missing.
    """
    versions = Versions(versions_folder(path))
    current = _sound_dataset(path, source, versions, force)
    try:
        recipe = DatasetRecipe.from_source(source, wanted, versions.folder)
    except MissingFilesError as error:
        if current is None or force or isinstance(error, MissingImagesError):
            raise
        is_other_kind = current.recipe.get("source", {}).get("kind") != source.kind
        if may_use_other and is_other_kind:
            note(f"using {path} in place of dataset.source, whose files are not here")
            return _from_own_recipe(path, current, path, force), True
        same_files = _stored_recipe(source, wanted, current.recipe.get("files"))
        if _is_same_text(same_files, current.recipe):
            file = versions.add_if_possible(current)
        elif found := versions.find(same_files):  # such as another split of the same files
            file = versions.link_at(path, found, current)
        elif is_other_kind:
            advice = f"To use the other data in {path}, give --data {path}."
            raise MissingFilesError(f"{error} {advice}") from error
        else:
            raise
        if reason := why_features_differ(file, source, model_stamps(source, versions.folder)):
            raise MissingFilesError(
                f"{path} must be built again, as {reason}. But {error} "
                f"To use it as it is, give --data {path}."
            ) from error
        note(f"using {path} as it is: the files of its source are not here")
        return file, False

    if current is not None and not force:
        if not current.recipe:
            raise InputError(
                f"{path} was not built by scsl prepare, so it is not replaced. "
                "Remove dataset.source to use it, or run scsl prepare --force."
            )
        if recipe.made(current):
            return versions.add_if_possible(current), False
    return _replace(path, current, recipe, versions, force), False


def _sound_dataset(
    path: Path, source: Source, versions: "Versions", force: bool
) -> DatasetFile | None:
    """Verify the dataset at `path`. Return None if there is none, or a damaged one to replace."""
    if not os.access(path, os.F_OK):
        return None
    try:
        return DatasetFile.verify(path, versions.folder)
    except DamagedFileError as damage:
        try:
            is_read = any(map(path.samefile, source.files()))
        except MissingFilesError:
            raise damage from None
        # A file of the user's that merely fails to open is not to be overwritten.
        if is_read or not (force or was_a_dataset(path)):
            raise
        note(f"rebuilding {path}: it is damaged, or was edited")
        return None


def _from_own_recipe(path: Path, current: DatasetFile, home: Path, force: bool) -> DatasetFile:
    """Return a dataset that no config describes, built again if its own source files changed."""
    as_it_is = current.as_linked_in(versions_folder(path))
    if not current.recipe:
        return as_it_is
    # A recipe's paths start from the folder of its first job, unless the dataset has moved since.
    here = Path.cwd()
    built = current.provenance.get("built", {"in": str(here)})
    start = Path(built["in"])
    if built.get("at") != _location(path) or not start.is_dir():
        start = here
    if start != here:
        path, home = path.absolute(), home.absolute()
    with chdir(start) if start != here else nullcontext():
        try:
            source, wanted = _source_in(current.recipe), _filter_in(current.recipe)
            recipe = DatasetRecipe.from_source(source, wanted, versions_folder(home))
        except MissingFilesError:
            note(f"using {path} as it is: the files of its source are not here")
            return as_it_is
        if not force and recipe.made(current):
            return as_it_is
        relative = [file for file in recipe.files if not file.is_absolute()]
        if relative and start != Path(built["in"]) and not force and not recipe.is_that_of(current):
            raise InputError(
                f"{path} was built in {built['in']}, from other contents than {relative[0]} and "
                "its other source files have here. If these are its sources, run scsl prepare "
                "--force with the same options. If not, work in another folder."
            )
        return _replace(path, current, recipe, Versions.writable_for(home), force)


def _location(path: Path) -> str:
    return str(path.parent.resolve() / path.name)


def _source_in(recipe: dict[str, Any]) -> Source:
    """Return the source of a stored recipe. Raises MissingFilesError if this scsl cannot."""
    settings = recipe.get("source", {})
    with suppress(ValueError):
        is_plain = settings.get("kind") == plain.KIND
        source = plain.PlainSource(**settings) if is_plain else parse_source(settings)
        if _is_same_text(_settings_of(source), settings):
            return source
    raise MissingFilesError("its source is not known.")


def _replace(
    path: Path,
    current: DatasetFile | None,
    recipe: "DatasetRecipe",
    versions: "Versions",
    force: bool,
) -> DatasetFile:
    """Put what a recipe makes at `path`: a version that was built before, or else a new one."""
    if recipe.source.is_generated and current and not current.provenance.get("generated"):
        raise InputError(f"{path} holds real data, which generated data will not replace.")
    file = None if force else versions.find(recipe.as_stored(), recipe.made)
    if file is None:
        if current and not force:
            note(f"rebuilding {path}: {recipe.difference_from(current)}")
        file = versions.build(recipe, path, f"prepared {path}")
    return versions.link_at(path, file, current)


def _settings_of(source: Source) -> dict[str, Any]:
    return source.model_dump(mode="json", exclude_defaults=True)


def _stored_recipe(source: Source, wanted: ItemFilter, hash_of_files: str | None) -> dict[str, Any]:
    """Return a recipe as a dataset holds it. Keys at their defaults are left out, but for one."""
    given = {k: v for k, v in asdict(wanted).items() if v != getattr(ItemFilter, k)}
    return {"source": _settings_of(source), "subset": wanted.subset, "files": hash_of_files} | given


def _filter_in(recipe: dict[str, Any]) -> ItemFilter:
    return ItemFilter(**{key: recipe[key] for key in asdict(ItemFilter()) if key in recipe})


def _is_same_text(settings: object, other: object) -> bool:
    """Return whether two settings are equal as JSON text, in which the order of views counts."""
    return json.dumps(settings) == json.dumps(other)


@dataclass(frozen=True)
class DatasetRecipe:
    """All that a dataset is made from. Files count by their contents, so a copy is no change."""

    source: Source
    wanted: ItemFilter
    files: list[Path]
    hash_of_files: str
    model_stamps: Stamps

    @classmethod
    def from_source(cls, source: Source, wanted: ItemFilter, folder: Path) -> "DatasetRecipe":
        """Hash a source's files, unless `folder` remembers them. Raises MissingFilesError."""
        listed = source.files()
        found = hash_of_files(list(dict.fromkeys(listed)), folder)
        return cls(source, wanted, listed, found, model_stamps(source, folder))

    def as_stored(self) -> dict[str, Any]:
        return _stored_recipe(self.source, self.wanted, self.hash_of_files)

    def made(self, file: DatasetFile) -> bool:
        """Return whether a dataset is what this recipe makes today."""
        return self.difference_from(file) is None

    def difference_from(self, file: DatasetFile) -> str | None:
        """Return why a dataset is not what this recipe makes today, or None if it is."""
        if not self.is_that_of(file):
            return "its source settings or files have changed"
        return why_outdated(file, self.source, self.model_stamps)

    def is_that_of(self, file: DatasetFile) -> bool:
        """Return whether a dataset was built from these settings and source files."""
        if not _is_same_text(file.recipe | {"files": self.hash_of_files}, self.as_stored()):
            return False
        return file.recipe.get("files") == self.hash_of_files or serves_as_built(
            file.path, file.provenance, self.files
        )


@dataclass(frozen=True)
class Versions:
    """The folder of the datasets that were built for one path."""

    folder: Path

    @classmethod
    def writable_for(cls, path: Path) -> "Versions":
        """Return the folder beside `path` or, where that is read-only, in the working directory."""
        with suppress(OSError):
            versions_folder(path).mkdir(parents=True, exist_ok=True)
        is_writable = os.access(versions_folder(path), os.W_OK)
        return cls(versions_folder(path if is_writable else Path(path.name)))

    def find(
        self, recipe: dict[str, Any], serves: Callable[[DatasetFile], bool] = bool
    ) -> DatasetFile | None:
        """Return the latest sound file that a recipe made, and that `serves`, if there is one."""
        named = sorted(
            self.folder.glob(f"{recipe_digest(recipe)}-*.h5"), key=_modified, reverse=True
        )
        by_checksum_alone = [path for path in self.folder.glob("*.h5") if "-" not in path.name]
        for path in [*named, *by_checksum_alone]:
            if (file := self._sound(path)) and _is_same_text(file.recipe, recipe) and serves(file):
                record_use(path)
                return file
        return None

    def build(self, recipe: DatasetRecipe, path: Path, announcement: str) -> DatasetFile:
        """Read a recipe's source into a new file, which is to be known as `path`."""
        provenance = {
            "generated": recipe.source.is_generated,
            "cites": recipe.source.citations(),
            "recipe": recipe.as_stored(),
            "built": {"in": str(Path.cwd()), "at": _location(path)},
        }
        # An unwritable folder is reported before the slow work.
        with temporary_beside(self.folder / "dataset.h5") as temporary:
            collection = recipe.source.read(recipe.wanted, self._cache_folder(path))
            sizes = {name: len(rows) for p in collection.pools for name, rows in p.rows.items()}
            require_items(sizes, recipe.wanted.subset)
            # A model that was on disk may have been replaced meanwhile; any other was just fetched.
            known = {view: found for view, found in recipe.model_stamps.items() if found}
            if recipe.model_stamps:
                provenance["model_stamps"] = model_stamps(recipe.source, self.folder) | known
            write_dataset(temporary, collection, provenance)
            file = DatasetFile.verify(temporary, self.folder, just_written=True)
            target = file.path.with_name(file.version_name)
            # Another job may have built the same contents, and be reading them.
            file = self._sound(target) or replace(file, path=temporary.replace(target))
        self._remember(file)
        self._remove_unused()
        note(announcement)
        return file

    def link_at(self, path: Path, file: DatasetFile, current: DatasetFile | None) -> DatasetFile:
        """Make `path` a link to a version, after adding what it holds now. Return the version."""
        # The user may have put features there during a long build.
        if os.access(path.parent, os.W_OK) and not is_plain_hdf5(path):
            if current is not None:
                self._add(current)
            link(file.path, path)
            self._remember(file)
        return file

    def add_if_possible(self, file: DatasetFile) -> DatasetFile:
        """Return a dataset as a version in this folder; as it is, if the folder is read-only."""
        with suppress(InputError):
            return self._add(file)
        return file

    def _add(self, file: DatasetFile) -> DatasetFile:
        target = self.folder / file.version_name
        if added := file.at(target) or self._sound(target):
            return added
        with temporary_beside(target) as temporary:
            link(file.path, temporary)
            # Another job may have just replaced the file. It then added these contents first.
            linked = file.at(temporary) or DatasetFile.verify(temporary, self.folder)
            if linked.checksum == file.checksum:
                temporary.replace(target)
        added = linked.at(target) or self._sound(target) or file
        self._remember(added)
        return added

    def _sound(self, path: Path) -> DatasetFile | None:
        """Verify a version. An edit through `dataset.path` changes it too, but not its name."""
        with suppress(InputError):
            file = DatasetFile.verify(path, self.folder)
            if path.stem.endswith(file.checksum[:16]):
                return file
        return None

    def _remember(self, file: DatasetFile) -> None:
        """Record a version's use, and its checksum, since a link or a rename changes its stamp."""
        record_use(file.path)
        with suppress(OSError):
            if file.at(file.path):
                remember_hash(self.folder, [stamp(file.path)], file.checksum)

    def _cache_folder(self, path: Path) -> Path:
        is_short = len(os.fsencode(path.name)) <= LONGEST_NAME_BYTES
        name = f"{path.name if is_short else digest(path.name)}.cache"
        return (path.parent if os.access(path.parent, os.W_OK) else self.folder) / name

    def _remove_unused(self) -> None:
        """Remove the versions beyond the limits, but none in use or that cannot be built again."""
        total_bytes = 0
        for count, path in enumerate(sorted(self.folder.glob("*.h5"), key=_last_use)[::-1], 1):
            with suppress(OSError):  # another job may remove it first
                total_bytes += path.stat().st_size
                is_spare = count > MOST_VERSIONS or total_bytes > MOST_VERSION_BYTES
                # Asked twice, since a job may take it up while its sources are sought.
                if is_spare and _is_idle(path) and self._is_replaceable(path) and _is_idle(path):
                    for own in self.folder.glob(f"{path.stem}.*"):
                        own.unlink()

    def _is_replaceable(self, path: Path) -> bool:
        try:
            _source_in(DatasetFile.verify(path, self.folder).recipe).files()
        except InputError as error:
            return isinstance(error, DamagedFileError)
        return True


def _modified(path: Path) -> float:
    with suppress(OSError):
        return path.stat().st_mtime
    return 0


def _last_use(path: Path) -> float:
    """Return when a version was built or last used, which a file beside it records."""
    return max(map(_modified, path.parent.glob(f"{path.stem}.*")), default=0)


def _is_idle(path: Path) -> bool:
    return time.time() - _last_use(path) > IN_USE_SECONDS
