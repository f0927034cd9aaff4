"""`--check`: do the figures agree with published or recorded ones?"""

from scsl_cli.common.errors import InputError
from scsl_cli.common.feedback import note
from scsl_cli.experiments.results import Results, Row

Expected = dict[str, dict[tuple[str, str], float]]


def departures(results: Results, tolerance: float, recorded: Results | None) -> list[str]:
    """One line for each figure that is further than `tolerance` from its counterpart."""
    expected = _published(results) if recorded is None else _recorded(results, recorded)
    if not expected:
        origin = "published figures for this data" if recorded is None else "rows in that file"
        raise InputError(f"--check has nothing to compare: these methods have no {origin}.")
    lines = []
    for row in results.results:
        if row.name not in expected:
            note(f"{row.name} has no figures to be checked against")
        for (metric, direction), value in expected.get(row.name, {}).items():
            measured = row.figures(metric).get(direction)
            if measured is None or abs(measured - value) > tolerance:
                found = "missing" if measured is None else f"{measured:.6f}"
                lines.append(f"{row.name} {metric} {direction} is {found}, not {value:.6f}")
    return lines


def _published(results: Results) -> Expected:
    return {
        row.name: {("map", direction): value for direction, value in row.published.items()}
        for row in results.results
        if row.published
    }


def _recorded(results: Results, recorded: Results) -> Expected:
    ours, theirs = (f"{run.relevance} with {run.ap} AP" for run in (results, recorded))
    if ours != theirs:
        raise InputError(f"--against was recorded under {theirs}, and this run is under {ours}.")
    names = {row.name for row in results.results}
    metrics = list(results.chance_metrics)
    return {row.name: _numbers(row, metrics) for row in recorded.finished if row.name in names}


def _numbers(row: Row, metrics: list[str]) -> dict[tuple[str, str], float]:
    figures = {(m, name): value for m in metrics for name, value in row.figures(m).items()}
    return {key: value for key, value in figures.items() if isinstance(value, float)}
