"""Tables of typed keys (league files, game options) whose errors a user can act on."""

import json
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    ValidationError,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    field_validator,
    model_validator,
)
from pydantic.fields import FieldInfo

from arena.errors import InputError, unknown
from arena.files import read_text

_BOUNDS = {"ge": "at least", "gt": "above", "le": "at most", "lt": "below"}
_RANGE_ERRORS = {"greater_than", "greater_than_equal", "less_than", "less_than_equal"}
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
_PERIOD = r"(\d+(?:\.\d+)?) *(s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:ours?|rs?)?|d(?:ays?)?) *"
_MULTIPLES = {"": 1, "k": 10**3, "m": 10**6, "b": 10**9}


def plain(value: Any) -> Any:
    """With Python's own numbers and lists in place of NumPy's, however deep they lie."""
    if isinstance(value, Mapping):
        return {plain(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return value.tolist() if hasattr(value, "tolist") else value


def limits(field: FieldInfo) -> str:
    """A field's range in words, such as 'at least 5 and at most 64'."""
    return " and ".join(
        f"{words} {getattr(rule, bound):,}"
        for bound, words in _BOUNDS.items()
        for rule in field.metadata
        if hasattr(rule, bound)
    )


def shown(value: Any) -> str:
    try:
        return f"{value!r:.60}"
    except (ValueError, RecursionError):
        return "a value too large to show"


def explain(error: ValidationError) -> str:
    """The first fault, as 'dotted.key: what is wrong'."""
    fault = error.errors()[0]
    key = ".".join(str(part) for part in fault["loc"])
    if fault["type"] == "value_error":
        message = str(fault["ctx"]["error"])
    elif fault["type"] == "missing":
        message = "is missing."
    elif fault["type"] in ("model_type", "dict_type"):
        message = f"should be a table of keys, not {shown(fault['input'])}."
    else:
        message = f"{fault['msg'].removeprefix('Input ')}, not {shown(fault['input'])}."
    return f"{key}: {message}" if key else message


class Stored(BaseModel):
    """Keys that a program wrote. They are checked at compiled speed, with no hints."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)

    @classmethod
    def parse(cls, values: Mapping[str, Any], where: str, folders: Mapping[str, Path] | None = None) -> Self:
        """Check `values`, which came from `where`. A key's relative path starts at its entry in `folders`."""
        try:
            return cls.model_validate(dict(values), context=folders)
        except ValidationError as error:
            raise InputError(f"{where}: {explain(error)}") from None


class Table(Stored):
    """Refuses unknown keys with the nearest right one, and values out of range with the limits."""

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, values: Any) -> Any:
        for key in values if isinstance(values, dict) else ():
            if key not in cls.model_fields:
                raise unknown("key", key, cls.model_fields)
        return values

    @field_validator("*", mode="wrap")
    @classmethod
    def _both_limits(cls, value: Any, check: ValidatorFunctionWrapHandler, info: ValidationInfo) -> Any:
        try:
            return check(value)
        except ValidationError as error:
            fault = error.errors()[0]
            allowed = limits(cls.model_fields[str(info.field_name)])
            if allowed and fault["type"] in _RANGE_ERRORS and not fault["loc"]:
                raise ValueError(f"must be {allowed}, not {shown(value).strip(chr(39))}.") from None
            raise


def _file_content(value: Any, info: ValidationInfo) -> Any:
    if isinstance(value, Path) or (isinstance(value, str) and "\n" not in value):
        folder = (info.context or {}).get(info.field_name, Path())
        return read_text(folder / Path(value).expanduser()).removesuffix("\n") + "\n"
    return value


TextFile = Annotated[str, BeforeValidator(_file_content)]
"""An option given as a path and held as that file's text, so a run outlives the file.

A value with a line break in it is taken as the text itself.
"""


def _seconds(value: Any) -> Any:
    if not isinstance(value, str) or re.fullmatch(r"-?[\d.]+", value):
        return value
    text = value.strip().lower()
    if not re.fullmatch(f"(?:{_PERIOD})+", text):
        raise ValueError(f"should be a time such as 90s, 5m or 1h30m, not {value!r}.")
    return sum(float(amount) * _SECONDS[unit[0]] for amount, unit in re.findall(_PERIOD, text))


def _count(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    parts = re.fullmatch(r"(-?\d+(?:[_,]\d{3})*(?:\.\d+)?(?:e\d\d?)?) ?([kmb]?)", value.strip().lower())
    if not parts:
        raise ValueError(f"should be a count such as 500000, 1e6 or 2M, not {value!r}.")
    return round(float(parts[1].replace(",", "")) * _MULTIPLES[parts[2]], 3)


Seconds = Annotated[float, BeforeValidator(_seconds)]
Count = Annotated[int, BeforeValidator(_count)]


def as_typed(value: Any) -> str:
    """As a user would give it to `--option`: TOML, or text that is not TOML as it is."""
    if isinstance(value, dict):
        return f"{{{', '.join(f'{json.dumps(key)} = {json.dumps(item)}' for key, item in value.items())}}}"
    if isinstance(value, str) and value == value.strip():
        try:
            tomllib.loads(f"value = {value}")
        except tomllib.TOMLDecodeError:
            return value
    return json.dumps(value)
