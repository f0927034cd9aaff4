"""What a dataset records of an encoder."""

from collections.abc import Mapping
from typing import Any, Self

from scsl_cli.common.errors import InputError
from scsl_cli.common.settings import Settings

# Raise it when an encoder's output changes, and keep the earlier behaviour for earlier records.
ENCODER_VERSION = 2


class Encoder(Settings):
    version: int = ENCODER_VERSION

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Self:
        version = record.get("version", 1)
        if version > ENCODER_VERSION:
            raise InputError(
                f"the dataset was encoded by version {version} of the encoders, and this scsl "
                f"has version {ENCODER_VERSION}. Upgrade scsl, or run scsl prepare --force."
            )
        return cls.model_validate({**record, "version": version})
