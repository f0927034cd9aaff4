"""What a dataset records of an encoder, so that a query is encoded as its items were."""

from collections.abc import Mapping
from typing import Any, Self

from scsl_cli.common.errors import InputError
from scsl_cli.common.settings import Settings


class Encoder(Settings):
    """The settings of an encoder.

    A subclass raises the default of `version` when its output changes. A query of an earlier
    record is then either encoded as before, or refused.
    """

    version: int = 2

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Self:
        """Restore an encoder from a dataset's provenance, unless a later scsl wrote that."""
        newest = cls.model_fields["version"].default
        if (version := record.get("version", newest)) > newest:
            raise InputError(
                f"the dataset was encoded by version {version} of an encoder, and this scsl "
                f"has version {newest}. Upgrade scsl, or run scsl prepare --force."
            )
        return cls.model_validate(dict(record))
