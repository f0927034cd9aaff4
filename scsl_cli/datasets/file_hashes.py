"""One hash of the contents of many files, which is remembered while they are untouched."""

from pathlib import Path

from scsl_cli.common.errors import reading
from scsl_cli.common.feedback import track
from scsl_cli.common.files import content_digest, digest, stamp
from scsl_cli.datasets.reader import recall_hash, remember_hash


def hash_of_files(files: list[Path], folder: Path | None) -> str:
    """Return a hash of the files' contents. `folder`, if given, remembers it."""
    stamps = [stamp(file) for file in files]
    if folder and (found := recall_hash(folder, stamps)):
        return found
    digests = []
    for file in track(files, "checking the source files", len(files)):
        with reading(file, "a source file"):
            digests.append(content_digest(file))
    if folder:
        remember_hash(folder, stamps, digest(digests))
    return digest(digests)
