"""A parameter that follows the data when it is left unset, and the search along its values."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from math import log10
from typing import Any

from scsl_cli.numerics.scales import Scales

Point = dict[str, Any]

WORTHWHILE = 0.001  # of MAP: a smaller gain does not move a parameter
PLATEAU = 0.015  # of MAP: a smaller loss may be noise
MOST_STEPS = 12  # in one direction
MOST_ROUNDS = 3
LARGEST_FACTOR, WHOLE_FACTOR = 10.0, 1.5


@dataclass(eq=False)
class Choice:
    """How an unset parameter gets its value.

    It also stands for the parameter in its class, so that the attribute always reads as the value
    in use, while `get_params` gives None for one that the fit will choose.

    Attributes:
        fixed: The value when nothing is chosen, since the main parameter is given.
        grid: The values that `tune: true` starts from. They also set the size of a step.
        start: Where a search starts.
        powers: An absolute penalty starts at `start` times a view's mean eigenvalue to a power.
        is_relative: Whether it is a multiple of the mean eigenvalue already.
        is_bounded: Whether the grid spans all its useful values, as a share's does.
        is_main: Whether this is the method's main parameter. If the user gives it a value, nothing
            is searched, and every unset parameter takes its `fixed` value.
    """

    fixed: Any
    grid: tuple
    start: Any
    powers: tuple[float, ...] = ()
    is_relative: bool = False
    is_bounded: bool = False
    is_main: bool = False
    name: str = field(default="", init=False)  # set by `estimator`

    def __get__(self, model: Any, owner: type | None = None) -> Any:
        if model is None:
            return None
        if (given := vars(model).get(self.name)) is not None:
            return given
        return vars(model).get("effective_params_", {}).get(self.name, self.fixed)

    def __set__(self, model: Any, value: Any) -> None:
        vars(model)[self.name] = value

    @property
    def follows_scale(self) -> bool:
        return bool(self.powers or self.is_relative)

    def starts(self, views: Sequence[Scales]) -> list[Any]:
        """Return the values to start from. Views of unlike scale ask for different ones."""
        if not self.follows_scale:
            return [self.start]
        units = [view.mean_eigenvalue**power for view in views for power in self.powers]
        if self.is_relative:
            units = [1 / view.inflation for view in views]
        return sorted({_rounded(self.start * 10 ** round(log10(unit))) for unit in units})

    def beyond(self, value: Any, upward: bool) -> Iterator[Any]:
        """Yield the next values in one direction: along the grid, and then on past its end."""
        if self.is_bounded or isinstance(value, str):
            index = self.grid.index(value)
            yield from self.grid[index + 1 :] if upward else reversed(self.grid[:index])
            return
        for _ in range(MOST_STEPS):
            if (following := self._next(value, upward)) == value:
                return
            yield (value := following)

    def _next(self, value: Any, upward: bool) -> Any:
        further = [known for known in self.grid if (known > value if upward else known < value)]
        nearest = (min if upward else max)(further, default=None)
        if nearest is not None and not (nearest and value):
            return nearest
        if isinstance(value, int):
            return nearest or round(value * WHOLE_FACTOR if upward else value / WHOLE_FACTOR)
        ratios = [high / low for low, high in pairwise(sorted(self.grid)) if low]
        factor = min(max(ratios), LARGEST_FACTOR)
        stepped = _rounded(value * factor if upward else value / factor)
        return stepped if nearest is None else (min if upward else max)(stepped, nearest)


def open_choices(choices: Mapping[str, Choice], given: Mapping[str, Any]) -> dict[str, Choice]:
    """Return the parameters that a fit will choose: the unset ones, unless the main one is set."""
    if any(choice.is_main and given.get(name) is not None for name, choice in choices.items()):
        return {}
    unset = [name for name in choices if given.get(name) is None]
    return {name: choices[name] for name in sorted(unset, key=lambda n: not choices[n].is_main)}


def climb(
    point: Point, choices: Mapping[str, Choice], score: Callable[[Point], float], patience: int = 0
) -> Point:
    """Return the point that coordinate ascent reaches.

    Args:
        score: It is asked for some points more than once, and gives -inf for one that fails.
        patience: How many steps without a gain the first round takes across a plateau.
    """
    for _ in range(MOST_ROUNDS):
        before = point
        for name, choice in choices.items():
            lines = [choice.beyond(point[name], upward) for upward in (True, False)]
            point = max((_walk(point, name, line, score, patience) for line in lines), key=score)
        if point == before:
            break
        patience = 0
    return point


def _walk(
    best: Point, name: str, values: Iterable[Any], score: Callable[[Point], float], patience: int
) -> Point:
    """Return the best point along one parameter's values, stopping where they gain no more."""
    misses = 0
    for value in values:
        point = best | {name: value}
        if score(point) > score(best) + WORTHWHILE:
            best, misses = point, 0
        elif (misses := misses + 1) > patience or not score(point) > score(best) - PLATEAU:
            break
    return best


def _rounded(value: float) -> float:
    return float(f"{value:.2g}")
