"""Prints docs/background/ppr.md's ablation: PPR built up from regression, a part at a time.

    python scripts/ablate_ppr.py DATASET.h5[:RULE] ...

Each dataset is one that `scsl prepare` wrote, with two views. The rule is `any` by default.
A cell is the average MAP and, in brackets, the median rank of a query's own partner.
"""

import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from sklearn.linear_model import RidgeCV

from scsl_cli import PPR, load_dataset, mean_average_precision
from scsl_cli.common.arrays import Labels, Matrix
from scsl_cli.common.labels import Relevance
from scsl_cli.methods.ppr.calibration import probabilities
from scsl_cli.methods.ppr.kernel_ridge import scaled
from scsl_cli.methods.ppr.posteriors import Posteriors, PredictorSettings, fit_posteriors
from scsl_cli.numerics.steps import Mapped, UnitLength
from scsl_cli.numerics.training import TrainingSet

ONE_KERNEL = PredictorSettings(ridges=(1.0,), second_ridges=(), cues=False, teaching=0)
SETTINGS = {
    "+ more ridges, and the second kernel": replace(PredictorSettings(), cues=False, teaching=0),
    "+ cues from single tags": replace(PredictorSettings(), teaching=0),
    "+ the views teach each other": PredictorSettings(),
}
LINEAR_RIDGES = np.logspace(-3, 2, 11)


@dataclass(frozen=True)
class Stage:
    """Each view's test items as queries and as the gallery, to be compared by a dot product."""

    name: str
    queries: list[Matrix]
    gallery: list[Matrix]

    def cell(self, labels: Labels, rule: str) -> str:
        maps, ranks = [], []
        for queries, gallery in zip(self.queries, reversed(self.gallery), strict=True):
            maps.append(mean_average_precision(queries, gallery, labels, labels, rule, "dot"))
            scores = queries @ gallery.T
            ranks.append(np.sum(scores >= np.diag(scores)[:, None], axis=1))
        return f"{np.mean(maps):.4f} ({np.median(ranks):.0f})"


def stages(data: TrainingSet, tests: list[Matrix], rule: str) -> Iterator[Stage]:
    def fitted(settings: PredictorSettings) -> Posteriors:
        return fit_posteriors(data, PPR().landmarks, 0, settings)

    def by_cosine(name: str, predictions: list[Matrix]) -> Stage:
        directions = [UnitLength()(rows - data.label_view.mean) for rows in predictions]
        return Stage(name, directions, directions)

    def by_probability(name: str, posteriors: Posteriors) -> Stage:
        relevant = Relevance.parse(rule).holds(posteriors.known.sets, posteriors.known.sets)
        over_sets = _set_probabilities(posteriors, tests)
        return Stage(name, [rows @ relevant for rows in over_sets], over_sets)

    plain = fitted(ONE_KERNEL)
    sets = plain.known.sets
    calibrated: list[Matrix] = [rows @ sets for rows in _set_probabilities(plain, tests)]
    yield by_cosine("linear ridge regression, by the cosine", _linear(plain, data, tests))
    yield by_cosine("+ a kernel", _uncalibrated(plain, tests))
    yield by_cosine("+ calibration", calibrated)
    yield Stage("+ rank by the expected number of shared labels", calibrated, calibrated)
    yield by_probability("+ rank by the probability of relevance", plain)
    for name, settings in SETTINGS.items():
        yield by_probability(name, fitted(settings))

    model = PPR(relevance=rule).fit_shared(data, ["first", "second"])
    queries = [model.transform_view(view, rows, "query") for view, rows in enumerate(tests)]
    gallery = [model.transform_view(view, rows, "gallery") for view, rows in enumerate(tests)]
    yield Stage("+ closeness (PPR)", queries, gallery)


def _set_probabilities(posteriors: Posteriors, tests: list[Matrix]) -> list[Matrix]:
    pairs = zip(posteriors.predictors, tests, strict=True)
    return [probabilities(predictor(rows)[0]) for predictor, rows in pairs]


def _uncalibrated(posteriors: Posteriors, tests: list[Matrix]) -> list[Matrix]:
    pairs = zip(posteriors.predictors, tests, strict=True)
    return [Mapped(rows, (*predictor.kernel, predictor.regression))[:] for predictor, rows in pairs]


def _linear(posteriors: Posteriors, data: TrainingSet, tests: list[Matrix]) -> list[Matrix]:
    """Predict by linear ridge regression, on PPR's scaling and with the best held-out ridge."""
    predictions = []
    for view, scaling, rows in zip(data.views, posteriors.scalings, tests, strict=True):
        features = scaled(view, scaling)
        variance = np.mean(np.sum(features.centred() ** 2, axis=1))
        regression = RidgeCV(LINEAR_RIDGES * variance).fit(features[:], data.labels.astype(float))
        predictions.append(regression.predict(features.apply(rows)))
    return predictions


def column(argument: str) -> dict[str, str]:
    path, _, rule = argument.partition(".h5:")
    dataset, rule = load_dataset(Path(path).with_suffix(".h5")), rule or "any"
    data = TrainingSet.from_arrays(list(dataset.train.views.values()), dataset.train.labels)
    tests = [rows[:] for rows in dataset.test.views.values()]
    return {
        stage.name: stage.cell(dataset.test.labels, rule) for stage in stages(data, tests, rule)
    }


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    columns = {argument: column(argument) for argument in sys.argv[1:]}
    print(f"| step | {' | '.join(columns)} |\n|---|{'---:|' * len(columns)}")
    for name in columns[sys.argv[1]]:
        print(f"| {name} | {' | '.join(cells[name] for cells in columns.values())} |")


if __name__ == "__main__":
    main()
