"""Prints the ablations of docs/background/ppr.md: PPR built up a part at a time.

    python scripts/ablate_ppr.py "CONFIG [KEY=VALUE ...]" ...

Each argument is a column: a config with two views, and any values as --set takes them. Under a
rule on labels, a cell is the average MAP and, in brackets, the median rank of a query's own
partner. Under `relevance: pair` it is rSum and, in brackets, rSum without the bank.
"""

import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from sklearn.linear_model import RidgeCV

from scsl_cli import PPR
from scsl_cli.common.arrays import Matrix
from scsl_cli.config.loading import ConfigFile, Override
from scsl_cli.experiments.job import Job, Request, open_jobs
from scsl_cli.experiments.scoring import Sides, means_of
from scsl_cli.experiments.training_data import training_data_for
from scsl_cli.experiments.trials import trials_of
from scsl_cli.methods.base import Role
from scsl_cli.methods.ppr.calibration import probabilities
from scsl_cli.methods.ppr.kernel_ridge import scaled
from scsl_cli.methods.ppr.partners import PartnerSettings, bank_of, fit_partners
from scsl_cli.methods.ppr.posteriors import Posteriors, fit_posteriors
from scsl_cli.methods.ppr.predictors import PredictorSettings
from scsl_cli.numerics.steps import Mapped, UnitLength
from scsl_cli.numerics.training import TrainingSet
from scsl_cli.results.schema import AVERAGE
from scsl_cli.retrieval.ranking import ranking_of

FULL = PredictorSettings()
ONE_KERNEL = PredictorSettings(
    ridges=(1.0,), second_ridges=(), cues=False, teaching=0, relabels=False
)
ADDED = {
    "+ more ridges": "ridges",
    "+ the second kernel": "second_ridges",
    "+ cues from single tags": "cues",
    "+ the views teach each other": "teaching",
    "+ the noise model": "relabels",
}
PARTNERS = {
    "the kernel CCA alone": PartnerSettings(contrastive=0),
    "the contrastive map alone": PartnerSettings(canonical=0),
    "both (PPR)": PartnerSettings(),
}
LINEAR_RIDGES = np.logspace(-3, 2, 11)


@dataclass(frozen=True)
class Stage:
    """Each view's test items as queries and as the gallery, to be compared by a dot product."""

    queries: list[Matrix]
    gallery: list[Matrix]

    def score(self, job: Job, metric: str) -> float:
        plan, test, views = job.plan, job.dataset.test, list(job.dataset.widths)
        scores = {}
        for direction in plan.directions:
            queries = self.queries[views.index(direction.query)]
            gallery = self.gallery[views.index(direction.gallery)]
            truth = Sides(test, test).truth(direction)
            ranking = ranking_of(queries, gallery, "dot", truth, plan.measurement)
            scores[str(direction)] = ranking.scores()
        return means_of(scores, plan, test, job.dataset.label_names)[metric][AVERAGE]

    @property
    def partner_rank(self) -> float:
        sides = zip(self.queries, reversed(self.gallery), strict=True)
        every = (queries @ gallery.T for queries, gallery in sides)
        return float(np.median([np.sum(own >= np.diag(own)[:, None], axis=1) for own in every]))


def label_stages(job: Job, data: TrainingSet, tests: list[Matrix]) -> Iterator[tuple[str, Stage]]:
    rule = job.plan.measurement.relevance

    def by_cosine(predictions: list[Matrix]) -> Stage:
        directions = [UnitLength()(rows - data.label_view.mean) for rows in predictions]
        return Stage(directions, directions)

    def by_probability(posteriors: Posteriors) -> Stage:
        relevant = rule.holds(posteriors.known.sets, posteriors.known.sets)
        over_sets = _set_probabilities(posteriors, tests)
        return Stage([rows @ relevant for rows in over_sets], over_sets)

    settings = ONE_KERNEL
    plain = fit_posteriors(data, PPR().landmarks, 0, settings)
    calibrated: list[Matrix] = [p @ plain.known.sets for p in _set_probabilities(plain, tests)]
    yield "linear ridge regression, by the cosine", by_cosine(_linear(plain, data, tests))
    yield "+ a kernel", by_cosine(_uncalibrated(plain, tests))
    yield "+ calibration", by_cosine(calibrated)
    yield "+ rank by the expected number of shared labels", Stage(calibrated, calibrated)
    yield "+ rank by the probability of relevance", by_probability(plain)
    for name, part in ADDED.items():
        settings = replace(settings, **{part: getattr(FULL, part)})
        yield name, by_probability(fit_posteriors(data, PPR().landmarks, 0, settings))

    model = PPR(relevance=rule.as_written()).fit_shared(data, ["first", "second"])
    queries = [model.transform_view(view, rows, "query") for view, rows in enumerate(tests)]
    gallery = [model.transform_view(view, rows, "gallery") for view, rows in enumerate(tests)]
    yield "+ closeness (PPR)", Stage(queries, gallery)


def _set_probabilities(posteriors: Posteriors, tests: list[Matrix]) -> list[Matrix]:
    pairs = zip(posteriors.predictors, tests, strict=True)
    return [probabilities(predictor(rows)[0]) for predictor, rows in pairs]


def _uncalibrated(posteriors: Posteriors, tests: list[Matrix]) -> list[Matrix]:
    pairs = zip(posteriors.predictors, tests, strict=True)
    return [Mapped(rows, (*predictor.kernel, predictor.regression))[:] for predictor, rows in pairs]


def _linear(posteriors: Posteriors, data: TrainingSet, tests: list[Matrix]) -> list[Matrix]:
    """Predict by linear ridge regression, on PPR's scaling and with the best held-out ridge."""
    predictions = []
    for view, fit, rows in zip(data.views, posteriors.fits, tests, strict=True):
        features = scaled(view, fit.scaling)
        variance = np.mean(np.sum(features.centred() ** 2, axis=1))
        regression = RidgeCV(LINEAR_RIDGES * variance).fit(features[:], data.labels.astype(float))
        predictions.append(regression.predict(features.apply(rows)))
    return predictions


def pair_cell(job: Job, data: TrainingSet, tests: list[Matrix], settings: PartnerSettings) -> str:
    views, _ = fit_partners(data, PPR().dim - 2, PPR().landmarks, 0, settings)
    bank = bank_of(data, views)
    plain = [view.apply(own) for view, own in zip(views, tests, strict=True)]
    roles: list[Role] = ["query", "gallery"]
    banked = Stage(
        *([bank.extended(e, view, role) for view, e in enumerate(plain)] for role in roles)
    )
    return f"{banked.score(job, 'rsum'):.1f} ({Stage(plain, plain).score(job, 'rsum'):.1f})"


def column(argument: str) -> dict[str, str]:
    name, *settings = argument.split()
    overrides = list(map(Override.from_text, [*settings, "preprocess=", "methods=[ppr]"]))
    (job,) = open_jobs([Request(ConfigFile.read(name), overrides)])
    trial = trials_of(job)[0]
    data, test = training_data_for(trial).training_set(trial), job.dataset.test
    tests = [test.side(view).views[view][:] for view in test.views]
    if not job.plan.measurement.relevance.needs_labels:
        return {step: pair_cell(job, data, tests, own) for step, own in PARTNERS.items()}
    stages = label_stages(job, data, tests)
    return {step: f"{s.score(job, 'map'):.4f} ({s.partner_rank:.0f})" for step, s in stages}


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    columns = {argument: column(argument) for argument in sys.argv[1:]}
    print(f"| step | {' | '.join(columns)} |\n|---|{'---:|' * len(columns)}")
    for name in columns[sys.argv[1]]:
        print(f"| {name} | {' | '.join(cells[name] for cells in columns.values())} |")


if __name__ == "__main__":
    main()
