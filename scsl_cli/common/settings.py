"""The base of every block of settings, their value types, and how values are spelt."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from scsl_cli.common.errors import InputError, suggestion

Count = Annotated[int, Field(ge=1)]
Iterations = Annotated[Count, Field(le=100_000)]
Seed = Annotated[int, Field(ge=0, lt=2**31)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Share = Annotated[float, Field(ge=0, le=1)]
NonNegative = Annotated[float, Field(ge=0, allow_inf_nan=False)]
UserPath = Annotated[Path, AfterValidator(Path.expanduser)]
AnyCase = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)


def as_list(given: Any) -> list[Any]:
    """Return a setting as a list. It may be written as one value, or as text with commas."""
    if given is None:
        return []
    if isinstance(given, str):
        return [part.strip() for part in given.split(",")]
    if hasattr(given, "tolist"):
        given = given.tolist()
    return list(given) if isinstance(given, list | tuple | range) else [given]


class KeyedError(InputError):
    """An error about a key inside the block that is being checked."""

    def __init__(self, key: str, cause: str) -> None:
        super().__init__(f"{key}{cause}")


def explain(error: ValidationError) -> str:
    """Return the first fault, as its dotted key and a sentence."""
    fault = error.errors()[0]
    key, cause = ".".join(map(str, fault["loc"])), fault.get("ctx", {}).get("error")
    if isinstance(cause, KeyedError):
        return f"{key}.{cause}".lstrip(".")
    if fault["type"] == "missing":
        return f"{key} is missing. Add it."
    if fault["type"] == "json_invalid":
        return "it is not JSON."
    if not isinstance(cause, InputError):
        expects_block = fault["type"] in ("model_type", "dict_type")
        rule = "Input should be a block of keys" if expects_block else fault["msg"]
        cause = f"{fault['input']!r:.80} is not allowed. {rule}."
    return f"{key}: {cause}" if key else str(cause)


@contextmanager
def under_key(key: str) -> Iterator[None]:
    """Put a key before the dotted key of any error raised inside."""
    try:
        yield
    except KeyedError as error:
        raise KeyedError(key, f".{error}") from error
    except ValidationError as error:
        joint = "." if error.errors()[0]["loc"] else ": "
        raise KeyedError(key, joint + explain(error)) from error
    except InputError as error:
        raise KeyedError(key, f": {error}") from error


class Settings(BaseModel):
    model_config = ConfigDict(defer_build=True, frozen=True, protected_namespaces=())

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, given: Any) -> Any:
        given = cls._expand(given)
        if not isinstance(given, dict):
            return given
        for key in given:
            if key not in cls.model_fields:
                hint = suggestion(str(key), cls.model_fields)
                raise KeyedError(key, f" is not a known key. {hint}")
        return {key: value for key, value in given.items() if value is not None}

    @classmethod
    def _expand(cls, given: Any) -> Any:
        """Turn a shorthand into the full block."""
        return given


def value_text(value: Any) -> str:
    if isinstance(value, list | tuple):
        return "-".join(map(value_text, value)) or "none"
    if isinstance(value, float):
        short = f"{value:g}"
        return short if float(short) == value else repr(value)  # two values never look alike
    return str(value)


def settings_text(values: Mapping[str, Any]) -> str:
    return ", ".join(f"{name} {value_text(value)}" for name, value in values.items())


def row_label(name: str, variant: Mapping[str, Any] | None) -> str:
    """Return a label such as `cmfh@bits=16`, or just the name of a row without variants."""
    if not variant:
        return name
    return f"{name}@" + ",".join(f"{key}={value_text(value)}" for key, value in variant.items())
