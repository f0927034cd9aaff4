"""What earlier releases stored, read as today's formats. This is done in memory alone."""

import os
from pathlib import Path
from typing import Any

import h5py

from scsl_cli.common.feedback import note
from scsl_cli.common.files import digest
from scsl_cli.common.hdf5 import member_name, read_json

# Format 1 stores every view dense. Built again, a larger sparse one gets another fingerprint.
MOST_VALUES_REBUILT = 1 << 25


def upgrade_dataset(file: h5py.File) -> tuple[dict[str, str], dict[str, Any]]:
    """Return the HDF5 name of each of a dataset's views, and its provenance, in today's terms.

    Format 1 records the sizes and times of its source files, where format 2 has their hash. So no
    recipe matches it, and it is built again once, which also mends what version 1.0 misread.
    Where that would cost it its models, `serves_as_built` spares it.
    """
    views, provenance = read_json(file, "views", []), read_json(file, "provenance", {})
    if file.attrs["format_version"] > 1:
        return {view: member_name(view) for view in views}, provenance
    for encoder in provenance.get("encoders", {}).values():
        encoder["version"] = 1
    path = Path(file.filename)
    if not os.access(path.parent, os.W_OK) or _may_change_if_rebuilt(file, provenance):
        provenance["written_ns"] = path.stat().st_mtime_ns
    return {view: view.replace("/", "%2F") for view in views}, provenance


def serves_as_built(path: Path, provenance: dict[str, Any], source_files: list[Path]) -> bool:
    """Return whether an upgraded dataset is better left, and its sources are untouched."""
    if "written_ns" not in provenance:
        return False
    statuses = [file.stat() for file in source_files]
    sizes_and_times = digest([(status.st_size, status.st_mtime_ns) for status in statuses])
    # A new file may have the size and time of an old one, but not its last change of status.
    is_newer = any(status.st_ctime_ns > provenance["written_ns"] for status in statuses)
    if is_newer or provenance["recipe"].get("files") != sizes_and_times:
        return False
    note(f"using {path.name} as an earlier scsl built it; scsl prepare --force builds it afresh")
    return True


def _may_change_if_rebuilt(file: h5py.File, provenance: dict[str, Any]) -> bool:
    if any(encoder.get("kind") != "words" for encoder in provenance.get("encoders", {}).values()):
        return True
    splits = [file[name] for name in ("train", "test", "gallery") if name in file]
    return any(
        view.size > MOST_VALUES_REBUILT for split in splits for view in split["views"].values()
    )
