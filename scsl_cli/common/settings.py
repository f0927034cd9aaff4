"""The base of every block of settings, and the value types that they share."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from scsl_cli.common.errors import InputError, suggestion

Count = Annotated[int, Field(ge=1)]
Seed = Annotated[int, Field(ge=0, lt=2**31)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
NonNegative = Annotated[float, Field(ge=0, allow_inf_nan=False)]
UserPath = Annotated[Path, AfterValidator(Path.expanduser)]
AnyCase = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)


class KeyedError(InputError):
    """An error about a key inside the block that is being checked."""

    def __init__(self, key: str, cause: str) -> None:
        super().__init__(f"{key}{cause}")


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, protected_namespaces=())

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, given: Any) -> Any:
        given = cls._expand(given)
        if not isinstance(given, dict):
            return given
        for key in given:
            if key not in cls.model_fields:
                raise KeyedError(key, f" is not a known key. {suggestion(key, cls.model_fields)}")
        return {key: value for key, value in given.items() if value is not None}

    @classmethod
    def _expand(cls, given: Any) -> Any:
        """Turn a shorthand into the full block."""
        return given
