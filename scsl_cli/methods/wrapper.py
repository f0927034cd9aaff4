"""The base of methods that change another method's embeddings."""

from typing import Any

from scsl_cli.methods.base import Method

_DELEGATED = (
    "name",
    "title",
    "nature",
    "builds_on",
    "supervised",
    "takes_unlabelled",
    "takes_missing_views",
    "trains",
    "shares_work",
)


class Wrapper(Method):
    """Has the inner method's traits and fitted attributes, and adds `cites` to its citations."""

    def __init__(self, inner: Method, cites: tuple[str, ...] = ()) -> None:
        self.inner = inner
        for trait in _DELEGATED:
            setattr(self, trait, getattr(inner, trait))
        setattr(self, "cites", inner.cites + cites)  # noqa: B010

    def __getattr__(self, name: str) -> Any:
        if name.endswith("_") and not name.startswith("_"):  # a fitted attribute
            return getattr(self.inner, name)
        raise AttributeError(name)

    def idle_parameters(self) -> dict[str, str]:
        return self.inner.idle_parameters()
