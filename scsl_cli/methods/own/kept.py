"""Embeddings of a dataset's items, kept in place of a model that can make them."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from scsl_cli.common.arrays import Array
from scsl_cli.methods.base import Role

PREFIX = "kept."


@dataclass
class KeptEmbeddings:
    """Queries are kept apart only where they differ from the gallery's embeddings."""

    state: dict[str, Array] = field(default_factory=dict)

    @classmethod
    def in_state(cls, state: Mapping[str, Array]) -> "KeptEmbeddings":
        return cls({name: values for name, values in state.items() if name.startswith(PREFIX)})

    def put(self, split: str, view: int, role: Role, embeddings: Array) -> None:
        self.state[_name(split, view, role)] = embeddings

    def get(self, split: str | None, view: int, role: Role) -> Array | None:
        as_gallery = self.state.get(_name(split, view, "gallery"))
        return self.state.get(_name(split, view, role), as_gallery)


def _name(split: str | None, view: int, role: Role) -> str:
    return f"{PREFIX}{split}.{view}.{role}"
