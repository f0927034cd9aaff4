"""Opening a recorded run for the commands that never fit: eval, search, embed and report --run.

They use one whole record. Its options are applied to the config again, and whatever then differs
from what it ran is refused.
"""

import json
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from scsl_cli.common.errors import InputError, suggestion
from scsl_cli.common.feedback import note
from scsl_cli.common.files import content_digest
from scsl_cli.common.settings import row_label
from scsl_cli.config.choosing import row_named, separate_labels, with_methods, with_tuning
from scsl_cli.config.loading import IN_MEMORY, Override, flattened
from scsl_cli.config.rows import matches, split_label
from scsl_cli.config.schema import Config
from scsl_cli.experiments.fitting import Fitted
from scsl_cli.experiments.history import LATEST, Record, records, row_file
from scsl_cli.experiments.job import Job, Request, open_job
from scsl_cli.experiments.store import read_fitted, store_key
from scsl_cli.experiments.trials import (
    Trial,
    repeats_of,
    require_codes,
    steps_by_view,
    trials_of,
    variants_of,
)
from scsl_cli.methods.own.signature import converted
from scsl_cli.methods.registry import FAMILIES, METHOD_NAMES, is_in_group
from scsl_cli.methods.spec import MethodSpec, names_code, require_permission
from scsl_cli.results.schema import Results, Row
from scsl_cli.upgrade import UPGRADED_ID, config_is_unchanged, find_old_model, holds_old_models

FOLDER_KEYS = ("name", "output")
# These decide where a run lies, or how its models are scored and shown, but not what was fitted.
NO_EFFECT_ON_FITS = (*FOLDER_KEYS, "evaluation", "table", "figures", "published")
ALLOW = "dataset.allow"  # which decides only whether a job is refused


@dataclass(frozen=True)
class SavedRun:
    """A job, with a trial for each saved model of the rows that it asks for."""

    job: Job
    trials: list[Trial]
    recorded: Results | None


def open_saved(request: Request, run_id: str | None = None) -> SavedRun:
    """Open the run that --run or --set selects, with the rows that --method names.

    Raises InputError if there is none, or if the config or the data has changed since.
    """
    saved, record = _open(request, run_id)
    for trial in saved.trials:
        _checked_model(trial, record)
    return saved


def open_one_model(
    request: Request, run_id: str | None, preferred: Sequence[str]
) -> tuple[Job, Trial, Fitted]:
    """Open a run as `open_saved` does, for one trial: the first of a preferred row, or of any.

    No other row's model is read.
    """
    saved, record = _open(request, run_id)
    if request.methods and len(names := dict.fromkeys(t.name for t in saved.trials)) > 1:
        raise InputError(f"--method names {', '.join(names)}, and this command takes one row.")
    favourites = [t for name in preferred for t in saved.trials if t.name.lower() == name]
    trial = (favourites or saved.trials)[0]
    return saved.job, trial, _checked_model(trial, record)


def _open(request: Request, run_id: str | None) -> tuple[SavedRun, Record | None]:
    for method in request.code_rows.values():
        require_permission(method, request.allow_code)
    wanted, request = request.methods, replace(request, methods=())
    if record := _choose_record(request, run_id):
        job, trials = _recorded_trials(request, record)
    else:
        job, trials = open_job(request, request.config()), []
    if record is None or record.id == UPGRADED_ID:
        trials += _unrecorded_trials(request, job, wanted, {trial.name for trial in trials})
    names = {trial.name for trial in trials}
    names.update(row.name for row in (record.results.finished if record else ()))
    missing = [] if wanted else [name for name in request.rows if name not in names]
    if record is None and (missing or not trials):
        raise _no_such_run(request)
    if missing:
        note(f"left out, having no saved model: {', '.join(missing)}")
    require_codes(job, trials)
    trials = _selected(trials, job.config, wanted)
    return SavedRun(job, trials, record.results if record else None), record


# Choosing the record


def _choose_record(request: Request, run_id: str | None) -> Record | None:
    """Return the record that --run names, or else the latest that had the same --set and --data."""
    fitting = (record for record in records(request.run_path) if record.has_models)
    if run_id is not None and run_id.lower() != LATEST:
        known = {record.id: record for record in fitting}
        if not known:
            raise _no_such_run(request)
        if run_id not in known:
            raise InputError(
                f"--run {run_id}: {request.run_path} has no such train or report. "
                f"Choose from: {', '.join([LATEST, *list(known)[:10]])}."
            )
        return known[run_id]
    asked = _settings(request.overrides)
    for record in fitting:
        if run_id or not (asked or request.data) or record.overrides is None:
            return record
        has_data = request.data is None or Path(request.data) == Path(record.data or "")
        if has_data and asked in ({}, _settings(_overrides_of(record))):
            return record
    if run_id or not holds_old_models(request.run_path):
        raise _no_such_run(request)
    return None  # an earlier release kept the models of all its jobs, but recorded only the last


def _overrides_of(record: Record) -> list[Override]:
    return [Override.from_text(text) for text in record.overrides or ()]


def _settings(overrides: Sequence[Override]) -> dict[str, Any]:
    """Return the values that affect a fit, by dotted key, with 1e-1 and 0.1 alike."""
    settings: dict[str, Any] = {}
    for override in overrides:
        if override.path[0] not in NO_EFFECT_ON_FITS:
            settings |= flattened(converted(override.value), ".".join(override.path))
    settings.pop(ALLOW, None)
    return settings


def _no_such_run(request: Request) -> InputError:
    options = [f"--set {o.text}" for o in request.overrides if o.path[0] not in NO_EFFECT_ON_FITS]
    if request.data:
        options.append(f"--data {request.data}")
    if not options:
        return InputError(f"{request.run_path} holds no trained run. Run scsl train first.")
    return InputError(
        f"no run in {request.run_path} was trained with exactly {' '.join(options)}. "
        "Run scsl train with the same options, or name a run with --run."
    )


# Comparing it with the config


def _recorded_trials(request: Request, record: Record) -> tuple[Job, list[Trial]]:
    """Return the job that repeats a record's, and a trial for each model of its table."""
    own_names = {row.name for row in record.results.results if row.label not in record.earlier_rows}
    repeated, config, changed = _as_recorded(request, record, own_names if record.methods else None)
    if changed:
        raise _changed_since(next(iter(changed.values())))
    if options := _other_options(request, record):
        note(f"as in run {record.id}: {options}")
    job = open_job(repeated, config)
    if job.dataset.fingerprint != record.dataset_fingerprint:
        raise InputError(
            f"run {record.id} was trained on another dataset, or on another subset of it, than "
            f"{config.dataset_path} now holds. Run scsl train again."
        )
    earlier_jobs = _earlier_jobs(request, record, job)
    trials, table_rows = [], {}
    for row in record.results.finished:
        origin = earlier_jobs.get(row.label) if row.label in record.earlier_rows else job
        if origin is not None:
            trials += _trials_of_row(origin, record, row)
            if configured := origin.config.methods.get(row.name):
                steps = steps_by_view(origin, row.name)
                table_rows[row.name] = replace(configured, preprocess=steps)
    return job.with_config(methods=table_rows), trials


def _other_options(request: Request, record: Record) -> str:
    """Return those of a record's --set options that the request does not give, as typed."""
    given = [override.text for override in request.overrides]
    return " ".join(f"--set {text}" for text in record.overrides or () if text not in given)


def _changed_since(difference: str) -> InputError:
    return InputError(f"{difference}. Run scsl train again, or change it back.")


def _earlier_jobs(request: Request, record: Record, job: Job) -> dict[str, Job]:
    """Return the job of each row that a record took from an earlier one, by the row's label.

    A row whose config has changed since is left out, with a note.
    """
    if not record.earlier_rows:
        return {}
    origins = {earlier.id: earlier for earlier in records(request.run_path)}
    jobs: dict[str, Job] = {}
    for run_id in dict.fromkeys(record.earlier_rows.values()):
        rows = [r for r in record.results.finished if record.earlier_rows.get(r.label) == run_id]
        try:
            if run_id not in origins:
                raise InputError("its record is gone.")
            _, config, changed = _as_recorded(request, origins[run_id], {r.name for r in rows})
        except InputError as error:
            note(f"left out, from run {run_id}: {', '.join(r.label for r in rows)}. {error}")
            continue
        origin = job.with_config(
            methods=config.methods, preprocess=config.preprocess, tuning=config.tuning
        )
        for name, difference in changed.items():
            note(f"{name} is left out: {_changed_since(difference)}")
        unchanged = [row.label for row in rows if row.name not in changed]
        if unchanged and (options := _other_options(request, origins[run_id])):
            note(f"{', '.join(unchanged)}: as in run {run_id}: {options}")
        jobs |= dict.fromkeys(unchanged, origin)
    return jobs


def _as_recorded(
    request: Request, record: Record, names: Collection[str] | None
) -> tuple[Request, Config, dict[str, str]]:
    """Return the request and the config under a record's options, and how rows differ from it.

    `names` are the rows to compare, or None for all. Any other difference raises InputError.
    A row that only the record can name is left out of the config: a stored file never causes an
    import, and arrays in memory are gone.
    """
    inherited = [o for o in _overrides_of(record) if o.path[0] not in FOLDER_KEYS]
    repeated = replace(
        request,
        overrides=[*inherited, *request.overrides],
        tune=record.tune,
        data=request.data or record.data,
    )
    unusable = [
        name
        for name, row in repeated.rows.items()
        if repeated.code_rows.get(name) not in (None, request.code_rows.get(name))
        or IN_MEMORY in str(row)
    ]
    config = _with_recorded_rows(repeated.config(without_rows=unusable), record)
    has_own_settings = _settings(repeated.overrides) != _settings(inherited)
    is_unchanged = not has_own_settings and config_is_unchanged(
        record.config_digest, request.file.keys
    )

    if not is_unchanged and (difference := _first_difference(record, config, repeated, None)):
        raise _changed_since(difference)
    recorded = record.config["methods"]
    compared = [name for name in recorded | config.methods if names is None or name in names]
    agreeing, changed = {}, {}
    for name in compared:
        if name in unusable or (name not in config.methods and _is_code(recorded.get(name))):
            continue
        if difference := _first_difference(record, config, repeated, name):
            changed[name] = difference
        elif name in config.methods:
            agreeing[name] = config.methods[name]
    return repeated, config.with_rows(agreeing), {} if is_unchanged else changed


def _is_code(written_row: Mapping[str, Any] | None) -> bool:
    return written_row is not None and names_code(written_row["method"])


def _with_recorded_rows(config: Config, record: Record) -> Config:
    """Return a config under a record's --method and --tune."""
    labels = []
    for label in separate_labels(config, record.methods):
        name = label if row_named(config, label) else split_label(label)[0]
        if row_named(config, name) or not names_code(name):
            with suppress(InputError):  # the comparison will name a row that is gone
                with_methods(config, [label])
                labels.append(label)
    if record.methods:
        config = with_methods(config, labels) if labels else config.with_rows({})
    return config if record.tune is None else with_tuning(config, record.tune)


def _first_difference(
    record: Record, config: Config, request: Request, row: str | None
) -> str | None:
    """Say how a config differs from a record's: in one row or, for None, outside the rows.

    A key that neither gave is no difference, though its default may have changed.
    """

    def values(written: Mapping[str, Any]) -> dict[str, Any]:
        if row is not None:
            return flattened(written["methods"].get(row), f"methods.{row}")
        block = {k: v for k, v in written.items() if k not in (*NO_EFFECT_ON_FITS, "methods")}
        if "source" not in record.config["dataset"]:  # the user's own file stood in for any
            block["dataset"] = written["dataset"] | {"source": None, "download": None}
        return flattened(block) | {ALLOW: None}

    then, now = values(record.config), values(config.as_written())
    if row is not None and (row in record.config["methods"]) != (row in config.methods):
        state = "is not in" if row in config.methods else "is gone from the config, and was in"
        return f"methods.{row} {state} run {record.id}"
    given = [f"{key}." for key in (*record.given_keys, *flattened(request.keys))]
    for key in then | now:
        was, is_now = _as_text(then.get(key)), _as_text(now.get(key))
        if was != is_now and any(f"{key}.".startswith(g) or g.startswith(f"{key}.") for g in given):
            return f"{key} is {is_now}, and was {was} in run {record.id}"
    return None


def _as_text(value: Any) -> str:
    """Return a value as JSON, in which `pca: 1`, one component, is not `pca: 1.0`, the variance."""
    return "not set" if value in (None, {}, []) else json.dumps(value, ensure_ascii=False)


# Its models


def _trials_of_row(job: Job, record: Record, row: Row) -> list[Trial]:
    """Return a recorded row's trials. They have no settings if the config lacks the row."""
    configured = job.config.methods.get(row.name)
    variants = variants_of(job.config, configured) if configured else []
    variant = next((v for v in variants if row_label(row.name, v) == row.label), None)
    if variant is not None:
        trials = repeats_of(job, row.name, variant)
    else:
        spec, repeats = MethodSpec(row.method, reuse=row.reuse), range(record.results.repeats)
        trials = [Trial(row.name, row.variant or {}, r, job.data_of(r), spec) for r in repeats]
    return [replace(t, model_file=record.file("models", row, t.repeat)) for t in trials]


def _unrecorded_trials(
    request: Request, job: Job, labels: Sequence[str], recorded: Collection[str]
) -> list[Trial]:
    """Return the trials of further rows, whose models an earlier release saved with no record."""
    if not labels and set(request.rows) <= set(recorded):
        return []
    config, run_path = request.config(), job.config.run_path
    with suppress(InputError):  # `_selected` will name a label that is wrong
        config = with_methods(config, labels)
    rows = {name: row for name, row in config.methods.items() if name not in recorded}
    trials = []
    for trial in trials_of(job.with_config(methods=rows)):
        shown = run_path / "models" / row_file(trial.name, trial.variant, trial.repeat)
        fixed = {name: choice.fixed for name, choice in trial.choices.items()}  # its defaults
        key = store_key(replace(trial, params=fixed | trial.params), job.plan)
        path = find_old_model(run_path, shown, key)
        trials.append(replace(trial, model_file=path))
    incomplete = {trial.name for trial in trials if trial.model_file is None}
    return [trial for trial in trials if trial.name not in incomplete]


def _selected(trials: list[Trial], config: Config, labels: Sequence[str]) -> list[Trial]:
    """Return the trials of the rows and variants that --method names; by default, all."""
    selected: dict[tuple[str, int], Trial] = {}
    names = {trial.name.lower() for trial in trials}
    for label in separate_labels(config, labels):
        name, spelt = (label, {}) if label.lower() in names else split_label(label)
        named = [t for t in trials if t.name.lower() == name.lower() and matches(t.variant, spelt)]
        named = named or [t for t in trials if is_in_group(t.spec.name, label)]
        if not named:
            is_known = name.lower() in (*names, *METHOD_NAMES, *FAMILIES)
            hint = suggestion(label, dict.fromkeys(trial.label for trial in trials))
            advice = "Run scsl train, or name another run with --run." if is_known else hint
            raise InputError(f"--method {label}: the run has no saved model of it. {advice}")
        selected |= {(trial.label, trial.repeat): trial for trial in named}
    return list(selected.values()) or trials


def _checked_model(trial: Trial, record: Record | None) -> Fitted:
    """Read a model. Refuse one that is missing, damaged, of other data or of changed files."""
    assert trial.model_file is not None
    if not trial.model_file.exists():
        raise InputError(
            f"{trial.model_file} does not exist, as after scsl runs --clean. Run scsl train again."
        )
    fitted = read_fitted(trial.model_file, trial)
    provenance, data = fitted.provenance, trial.data
    is_of_data = (provenance["dataset"], provenance["split_seed"]) == (
        data.fingerprint,
        data.split_seed,
    )
    is_in_record = record and trial.model_file.is_relative_to(record.folder / "models")
    if not is_of_data or (record and is_in_record and not record.has_fit(fitted.id)):
        raise InputError(f"{trial.model_file} is the model of another job. Run scsl train again.")
    for name, digest in provenance["files"].items():
        if Path(name).is_file() and content_digest(Path(name)) != digest:
            raise InputError(
                f"methods.{trial.name}: {name} has changed since it was read. Run scsl train again."
            )
    return fitted
