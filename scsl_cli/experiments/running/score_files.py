"""Files of per-query scores."""

from dataclasses import dataclass
from pathlib import Path

from scsl_cli.common.errors import InputError
from scsl_cli.common.hdf5 import create_stored, member_name, open_stored, write_array
from scsl_cli.datasets.split import Split
from scsl_cli.experiments.planning.plan import Plan
from scsl_cli.experiments.running.scoring import Scores


@dataclass(frozen=True)
class Scored:
    scores: Scores
    seconds: float


def save_scores(path: Path, key: str, scored: Scored, queries: Split, plan: Plan) -> None:
    with create_stored(path, "scores") as file:
        file.attrs.update(key=key, seconds=scored.seconds)
        write_array(file, "ids", queries.ids)
        for direction in plan.directions:
            group = file.create_group(member_name(str(direction)), track_order=True)
            group.attrs["direction"] = str(direction)
            for metric, values in scored.scores[str(direction)].items():
                write_array(group, metric, values)
            if (side := queries.side(direction.query)) is not queries:
                write_array(group, "ids", side.ids)


def saved_scores(path: Path, key: str | None = None) -> Scored | None:
    """None if the file is missing or damaged, or holds the scores of another key."""
    try:
        with open_stored(path, "scores") as file:
            if key not in (None, file.attrs["key"]):
                return None
            scores = {
                group.attrs["direction"]: {name: group[name][()] for name in group if name != "ids"}
                for group in file.values()
                if "direction" in group.attrs
            }
            return Scored(scores, float(file.attrs["seconds"]))
    except InputError:
        return None
