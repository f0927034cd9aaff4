"""Results written by hand, for tests of how they are shown."""

from scsl_cli.config.presentation import TableSettings
from scsl_cli.report.tables.run_results import RunResults
from scsl_cli.results.schema import DatasetSummary, Results, Row


def both_ways(first, second=None):
    second = first if second is None else second
    return {"image->text": first, "text->image": second, "average": (first + second) / 2}


def row(name, value, second=None, **fields):
    return Row(name=name, method=name, map=both_ways(value, second), **fields)


def run(rows, name="set", generated=False, **fields):
    views = {"image": 8, "text": 4}
    dataset = DatasetSummary(
        name=name, train=90, test=30, labels=3, views=views, generated=generated
    )
    usual = {"relevance": "any", "ap": "full", "chance_metrics": {"map": both_ways(0.1)}}
    usual |= {"gallery": "test", "folds": 5, "tuning": "5-fold cross-validation"}
    return Results(dataset=dataset, chance=0.1, skipped_queries=0, results=rows, **usual | fields)


def shown(*runs, **settings):
    return RunResults(runs, TableSettings.model_validate(settings))
