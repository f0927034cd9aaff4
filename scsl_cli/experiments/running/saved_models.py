"""A run's saved models, used as they are. Nothing here ever fits."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from scsl_cli.common.errors import InputError, suggestion
from scsl_cli.common.feedback import note
from scsl_cli.common.settings import row_label
from scsl_cli.config.choosing import ALL, row_named, separate_labels, with_rows
from scsl_cli.config.rows import MethodRow, Variant, matches, split_label
from scsl_cli.config.schema import STUDIES
from scsl_cli.experiments.planning.expansion import require_few_trials, trials_of, variants_of
from scsl_cli.experiments.planning.experiment import Experiment
from scsl_cli.experiments.planning.trial import Slot, Study, Trial
from scsl_cli.experiments.running.fitting import Fitted
from scsl_cli.experiments.running.result_key import ResultKey, settings_key
from scsl_cli.experiments.running.result_store import ResultStore
from scsl_cli.experiments.running.run_folder import RunFolder
from scsl_cli.methods.model_files import read_model, read_record
from scsl_cli.methods.parameters import plain
from scsl_cli.methods.registry import METHOD_NAMES
from scsl_cli.methods.spec import BuiltIn

SavedRow = tuple[str, Variant]


@dataclass(frozen=True, eq=False)
class SavedModels:
    """`accepted` are the fits behind the folder's results, if the caller asks for just that run.

    Any other model must have the caller's settings, or be used with a note.
    """

    experiment: Experiment
    accepted: frozenset[str] = frozenset()

    @property
    def folder(self) -> RunFolder:
        return RunFolder(self.experiment.config.run_path)

    def rows(self, labels: Sequence[str] = ()) -> list[SavedRow]:
        """Those that `--method` names; by default the config's, then others that were trained."""
        config = self.experiment.config
        wanted = [label for label in separate_labels(config, labels) if label.lower() != ALL]
        if wanted:
            found = {row_label(*row): row for label in wanted for row in self._named(label)}
            return list(found.values())
        if not self._saved:
            raise InputError(
                f"{self.folder.root} holds no saved model for this run. Run scsl train first."
            )
        names = {name for name, _ in self._saved}
        if missing := [name for name in config.methods if name not in names]:
            note(f"left out, having no saved model: {', '.join(missing)}")
        return self._saved

    def load(self, slot: Slot) -> Fitted:
        trial = self._trial(slot)
        path = self._path(slot, trial)
        if not path.exists():
            raise InputError(f"there is no saved model {path}. Run scsl train first.")
        row = self.experiment.config.methods.get(slot.name)
        fitted = Fitted(*read_model(path, row.spec if row else None))
        if problem := _other_data(fitted.record, slot):
            raise InputError(f"{path} was trained on {problem}. Run scsl train again.")
        if trial is not None:
            self._note_changes(fitted, trial)
        return fitted

    @cached_property
    def _saved(self) -> list[SavedRow]:
        config = self.experiment.config
        require_few_trials(config)
        own = [(n, v) for n, row in config.methods.items() for v in variants_of(config, row)]
        last = self.folder.last_results()
        others = [(row.name, row.variant or {}) for row in last.finished] if last else []
        others += [(name, {}) for name in METHOD_NAMES if row_named(config, name) is None]
        saved = [row for row in own if self._first_path(row).exists()]
        saved += [row for row in others if row not in own and self._is_of_this_data(row)]
        saved = [row for row in saved if self._is_of_this_study(row)]
        return list({row_label(*row): row for row in saved}.values())

    def _named(self, label: str) -> list[SavedRow]:
        config = self.experiment.config
        name, spelt = (label, {}) if row_named(config, label) else split_label(label)
        rows = [(n, v) for n, v in self._saved if n.lower() == name.lower() and matches(v, spelt)]
        if rows:
            return rows
        if row_named(config, name) or name.lower() in METHOD_NAMES:
            raise InputError(f"there is no saved model of {label}. Run scsl train first.")
        hint = suggestion(label, [*(row_label(*row) for row in self._saved), *METHOD_NAMES])
        raise InputError(f"--method {label} is not a row or a method. {hint}")

    def _first_path(self, row: SavedRow) -> Path:
        slot = self.experiment.slots(*row)[0]
        return self._path(slot, self._trial(slot))

    def _is_of_this_data(self, row: SavedRow) -> bool:
        slot = self.experiment.slots(*row)[0]
        if not self.folder.model(slot).exists():
            return False
        return not _other_data(read_record(self._first_path(row)), slot)

    def _is_of_this_study(self, row: SavedRow) -> bool:
        """The table states the study, so no note could make up for another one."""
        wanted = self.experiment.config.training.fixed | row[1]
        studied = Study(**read_record(self._first_path(row)).get("study", {}))
        return all(getattr(studied, share) == wanted.get(share) for share in STUDIES)

    def _trial(self, slot: Slot) -> Trial | None:
        """None for a row or variant that only the command line of the training job had."""
        config = self.experiment.config
        if slot.name in METHOD_NAMES and slot.name not in config.methods:
            config = with_rows(config, {slot.name: MethodRow(BuiltIn(slot.name))})
        row = config.methods.get(slot.name)
        if row is None or slot.variant not in variants_of(config, row):
            return None
        experiment = replace(self.experiment, config=config)
        return trials_of(experiment, slot.name, slot.variant)[slot.repeat]

    def _path(self, slot: Slot, trial: Trial | None) -> Path:
        shown = self.folder.model(slot)
        if trial is None:
            return shown
        plan = self.experiment.plan
        if shown.exists():
            record = read_record(shown)
            is_as_asked = self._is_accepted(record) or record["settings"] == settings_key(
                trial, plan
            )
            if is_as_asked and not _other_data(record, slot):
                return shown
        return ResultStore(self.folder.store).latest_model(trial, plan) or shown

    def _is_accepted(self, record: dict[str, Any]) -> bool:
        return record.get("fit_id") in self.accepted

    def _note_changes(self, fitted: Fitted, trial: Trial) -> None:
        as_saved = f"{trial.slot.label} is used as it was saved"
        if self._has_other_settings(fitted, trial):
            note(f"{as_saved}, though the config now has other settings")
        with suppress(InputError):  # files that it read may be gone, and are not needed
            source = ResultKey.of(trial, self.experiment.plan).source
            if fitted.record.get("source", source) != source:
                note(f"{as_saved}, though its code or files have changed")

    def _has_other_settings(self, fitted: Fitted, trial: Trial) -> bool:
        record, saved = fitted.record, plain(fitted.model.get_params())
        if "source" not in record:  # format 1 has no key that can be compared
            return any(saved.get(key, value) != value for key, value in plain(trial.params).items())
        if record["settings"] == settings_key(trial, self.experiment.plan):
            return False
        rule = trial.params.get("relevance")
        return not self._is_accepted(record) or saved.get("relevance", rule) != rule


def _other_data(record: dict[str, Any], slot: Slot) -> str | None:
    if record.get("dataset") != slot.data.dataset.fingerprint:
        return "another dataset, or on another subset of it"
    return "another split" if record["split_seed"] != slot.data.split_seed else None
