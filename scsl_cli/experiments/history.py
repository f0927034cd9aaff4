"""The history of a run folder: one record for each job, which never changes.

A record is a folder, `history/ID/`, that appears whole by one rename. The top of the run folder
shows the latest that fitted, in the same layout. Jobs need no lock: two cannot rename to one id.
"""

import json
import platform
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal

import yaml
from pydantic import BaseModel, Field

from scsl_cli.common.errors import InputError, reading
from scsl_cli.common.feedback import note
from scsl_cli.common.files import digest, file_name, link, new_folder, write_text
from scsl_cli.common.settings import row_label
from scsl_cli.common.version import __version__
from scsl_cli.config.loading import flattened
from scsl_cli.config.rows import EVERY_VIEW, Variant
from scsl_cli.experiments.job import Job
from scsl_cli.experiments.scoring import Scores
from scsl_cli.experiments.store import read_scores
from scsl_cli.experiments.summary import Outcome, scores_by_label, with_statistics
from scsl_cli.results.schema import Results, Row
from scsl_cli.upgrade import upgrade_results, upgrade_run

FORMAT_VERSION = 3
LATEST = "latest"
LIBRARIES = ("numpy", "scipy", "scikit-learn", "numba", "h5py")

Command = Literal["train", "report", "sweep", "eval"]


class Record(BaseModel):
    """What one job ran, as its `run.json` holds it. docs/reference/files.md lists the keys."""

    format_version: int = FORMAT_VERSION
    id: str = Field(pattern=r"^[0-9]+$")
    date: str
    command: Command
    command_line: list[str] = []
    overrides: list[str] | None
    methods: list[str]
    tune: bool | None = None
    data: str | None = None
    seed: int
    dataset_fingerprint: str
    versions: dict[str, str]
    processor: str | None = None
    git_commit: str | None = None
    config: dict[str, Any]
    given_keys: list[str]
    config_digest: str | None = None
    fits: list[str] | None = None
    earlier_rows: dict[str, str] = {}
    code: dict[str, str] = {}
    folder: Path = Field(default=Path(), exclude=True)

    @property
    def has_models(self) -> bool:
        return self.command in ("train", "report")

    @cached_property
    def results(self) -> Results:
        """Its table. After --method, that includes the earlier rows of the same protocol."""
        path = self.folder / "results.json"
        with reading(path, "the results of a run"):
            return Results.model_validate(
                upgrade_results(json.loads(path.read_bytes()), self.config)
            )

    def file(self, kind: Literal["models", "scores"], row: Row, repeat: int) -> Path:
        return self.folder / kind / row_file(row.name, row.variant or {}, repeat)

    def has_fit(self, fit_id: str) -> bool:
        """Return whether a file in its folder is its own. In an upgraded folder, one may not be."""
        return self.fits is None or fit_id in self.fits

    def to_json(self) -> str:
        return self.model_dump_json(indent=2) + "\n"


def row_stem(name: str, variant: Variant) -> str:
    """Return `ROW` or `ROW@bits=16`, as one harmless path component."""
    spelt = row_label("", variant)
    if not re.fullmatch(r"[\w@=,.+-]{0,100}", spelt, re.ASCII):
        spelt = f"@{digest(spelt)}"
    return file_name(name) + spelt


def row_file(name: str, variant: Variant, repeat: int) -> Path:
    """Return the path of one repeat's file, under `models/` or `scores/`."""
    return Path(f"repeat-{repeat + 1}" if repeat else "", f"{row_stem(name, variant)}.h5")


# Reading


def records(run_path: Path) -> Iterator[Record]:
    """Yield the records of a run folder, the latest first."""
    folders = {number: run_path / "history" / str(number) for number in _numbers(run_path)}
    if shown := _only_shown(run_path):
        folders[int(shown.id)] = run_path
    return (_read(folders[number]) for number in sorted(folders, reverse=True))


def named_record(history: Mapping[str, Record], run_id: str, run_path: Path) -> Record:
    """Return the record with this id, or for `latest` the last train or report."""
    fitting = [record for record in history.values() if record.has_models]
    if run_id.lower() == LATEST and fitting:
        return fitting[0]
    if run_id not in history:
        advice = "scsl runs lists them." if history else "Run scsl train first."
        raise InputError(f"{run_path} has no run {run_id}. {advice}")
    return history[run_id]


def _numbers(run_path: Path) -> list[int]:
    folders = (run_path / "history").glob("[0-9]*")
    return [int(folder.name) for folder in folders if folder.name.isdecimal()]


def _only_shown(run_path: Path) -> Record | None:
    """Return the job at the top of the run folder if `history/` lacks it, as in an old folder."""
    if not (run_path / "run.json").exists():
        return None
    try:
        shown = _read(run_path)
    except InputError:
        if _numbers(run_path):  # it is then only a copy, which the next job replaces
            return None
        raise
    return None if (run_path / "history" / shown.id).exists() else shown


def _read(folder: Path) -> Record:
    path = folder / "run.json"
    with reading(path, "the record of a run"):
        stored = json.loads(path.read_bytes())
        if stored.get("format_version", 0) > FORMAT_VERSION:
            raise InputError(f"{path} was written by a later scsl. Upgrade scsl.")
        if "format_version" not in stored:
            stored = upgrade_run(stored, folder)
        return Record.model_validate(stored | {"folder": folder})


# Writing


def record_job(command: Command, job: Job, outcomes: Sequence[Outcome], results: Results) -> None:
    """Add a job's record to the history. That of a train or report is then shown."""
    run_path, draft = job.config.run_path, _draft(command, job, outcomes)
    with suppress(InputError):  # one that cannot be read cannot be kept either
        _keep_shown(run_path)
    while True:
        number = max(_numbers(run_path), default=0) + 1
        # Another job took the number, and its rows may belong in this one's table.
        with suppress(FileExistsError), new_folder(run_path / "history" / str(number)) as folder:
            record = draft.model_copy(update={"id": str(number), "folder": folder}, deep=True)
            _write(record, job, outcomes, results)
            break
    if draft.has_models:
        _show_latest(run_path, job.request.against)


def save_results(results: Results, path: Path, against: Path | None) -> None:
    """Write a results file, unless it is the one that the job is checked against."""
    if against is None or against.resolve() != path.resolve():
        write_text(path, results.to_json())


def _draft(command: Command, job: Job, outcomes: Sequence[Outcome]) -> Record:
    request = job.request
    versions = {"scsl": __version__, "python": platform.python_version()}
    versions |= {library: version(library) for library in LIBRARIES}
    if torch := next(filter(None, (o.provenance.get("torch") for o in outcomes)), None):
        versions["torch"] = torch
    return Record(
        id="0",
        date=datetime.now(UTC).isoformat(timespec="seconds"),
        command=command,
        command_line=[Path(sys.argv[0]).name, *sys.argv[1:]],
        overrides=[override.text for override in request.overrides],
        methods=list(request.methods),
        tune=request.tune,
        data=request.data,
        seed=job.config.seed,
        dataset_fingerprint=job.dataset.fingerprint,
        versions=versions,
        processor=_processor(),
        git_commit=_git_commit(),
        config=job.config.as_written(),
        given_keys=list(flattened(request.keys)),
    )


def _write(record: Record, job: Job, outcomes: Sequence[Outcome], results: Results) -> None:
    """Fill a record's folder."""
    for name, row in job.config.methods.items() if record.command != "eval" else ():
        if row.spec.own_class and (source := row.spec.own_class.source):
            record.code[name] = f"code/{file_name(name)}/{source.path.name}"
            (record.folder / record.code[name]).parent.mkdir(parents=True)
            (record.folder / record.code[name]).write_bytes(source.content)
    if record.has_models:
        finished = {row.label: row for row in results.finished}
        for outcome in outcomes:
            if row_ := finished.get(outcome.trial.label):
                _link_outcome(record, row_, outcome)
        if record.methods and (earlier := _latest_of_protocol(job.config.run_path, results)):
            results = _add_earlier_rows(record, earlier, job, results, scores_by_label(outcomes))
        written, names = record.config["methods"], [row.name for row in results.results]
        names += [name for name, row in job.config.methods.items() if row.if_labelled]
        record.config["methods"] = {name: written[name] for name in names if name in written}
    write_text(record.folder / "results.json", results.to_json())
    write_text(record.folder / "run.json", record.to_json())


def _link_outcome(record: Record, row: Row, outcome: Outcome) -> None:
    assert outcome.model_file and outcome.scored and outcome.scored.path
    link(outcome.model_file, record.file("models", row, outcome.trial.repeat))
    link(outcome.scored.path, record.file("scores", row, outcome.trial.repeat))


def _latest_of_protocol(run_path: Path, results: Results) -> Record | None:
    try:
        for record in records(run_path):
            is_of_data = record.dataset_fingerprint == results.dataset.fingerprint
            if record.has_models and is_of_data and record.results.protocol == results.protocol:
                return record
    except (InputError, OSError) as error:
        note(f"results.json has only this job's rows: {error}")
    return None


def _add_earlier_rows(
    record: Record, earlier: Record, job: Job, results: Results, scores: dict[str, list[Scores]]
) -> Results:
    """Return a table with an earlier record's other rows too, and link their files to `record`."""
    own = {row.label: row for row in results.results}
    rows = {}
    for row in earlier.results.finished:
        if row.label in own:
            rows[row.label] = own[row.label]
            continue
        try:
            scores[row.label] = _take_over(record, earlier, row)
            rows[row.label] = row
        except (InputError, OSError) as error:
            note(f"results.json no longer holds {row.label}: {error}")
    rows |= own
    earlier_rows = _rows_under(record.config["preprocess"], earlier.config)
    record.config["methods"] = earlier_rows | record.config["methods"]
    return with_statistics(job, results, list(rows.values()), scores)


def _take_over(record: Record, earlier: Record, row: Row) -> list[Scores]:
    """Link an earlier row's files to a record, and return its scores."""
    repeats = range(earlier.results.repeats)
    if not earlier.file("models", row, 0).exists():
        raise InputError(
            f"its model is gone, as after scsl runs --clean. Run {earlier.id} has its scores."
        )
    scored = [read_scores(earlier.file("scores", row, repeat)) for repeat in repeats]
    if not all(earlier.has_fit(found.fit_id) for found in scored):
        raise InputError(f"its scores in {earlier.folder} are those of another job.")
    for repeat in repeats:
        link(earlier.file("models", row, repeat), record.file("models", row, repeat))
        link(earlier.file("scores", row, repeat), record.file("scores", row, repeat))
    record.earlier_rows[row.label] = earlier.earlier_rows.get(row.label, earlier.id)
    return [found.scores for found in scored]


def _rows_under(preprocess: Mapping[str, Any], config: Mapping[str, Any]) -> dict[str, Any]:
    """Return a written config's rows, such that each keeps its steps under other common ones."""
    if preprocess == config["preprocess"]:
        return config["methods"]
    rows = {}
    for name, row in config["methods"].items():
        own = row.get("preprocess", {})
        steps = own if EVERY_VIEW in own else {EVERY_VIEW: []} | config["preprocess"] | own
        rows[name] = row | {"preprocess": steps}
    return rows


def _keep_shown(run_path: Path) -> None:
    """Move a job into the history if only the top of the run folder has it."""
    if shown := _only_shown(run_path):
        with suppress(FileExistsError), new_folder(run_path / "history" / shown.id) as folder:
            _link_files(run_path, folder)
            shutil.copyfile(run_path / "results.json", folder / "results.json")
            write_text(folder / "run.json", shown.to_json())


def _show_latest(run_path: Path, against: Path | None) -> None:
    """Make the top of the run folder show the latest record that has models."""
    shown = None
    # Look again afterwards: a job that finished meanwhile may have shown its record first.
    while (latest := next(r for r in records(run_path) if r.has_models)).id != shown:
        write_text(run_path / "run.json", latest.to_json())
        config = yaml.safe_dump(latest.config, sort_keys=False, allow_unicode=True)
        write_text(run_path / "config.yaml", config)
        _link_files(latest.folder, run_path)
        save_results(latest.results, run_path / "results.json", against)
        shown = latest.id


def _link_files(source: Path, target: Path) -> None:
    for kind in ("models", "scores"):
        for path in (source / kind).rglob("*.h5"):
            link(path, target / path.relative_to(source))


def _processor() -> str:
    with suppress(OSError):  # on Linux, `platform` gives only the architecture
        if found := re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text()):
            return found[1]
    return platform.processor() or platform.machine()


def _git_commit() -> str | None:
    """Return the commit of the working directory, if it has one."""
    with suppress(OSError, subprocess.CalledProcessError):
        command = ["git", "rev-parse", "--verify", "HEAD"]
        return subprocess.check_output(command, stderr=subprocess.DEVNULL, text=True).strip()
    return None
