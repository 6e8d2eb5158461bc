"""How to read a data set: the `data` section of a spec, without its path."""

import codecs
from numbers import Real
from typing import Annotated, Any, TypeAlias

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, field_validator


def _as_text(value: Any) -> Any:
    return str(value) if isinstance(value, Real) else value


def as_list(value: Any) -> Any:
    """Lets one value stand for a list of one."""
    return [value] if isinstance(value, str | Real) else value


Code: TypeAlias = Annotated[str, BeforeValidator(_as_text, json_schema_input_type=str | float)]
Codes: TypeAlias = Annotated[
    list[Code], BeforeValidator(as_list, json_schema_input_type=list[Code] | Code)
]
Names: TypeAlias = Annotated[
    list[str], BeforeValidator(as_list, json_schema_input_type=list[str] | str)
]
_RowCount: TypeAlias = Annotated[int, Field(ge=0, le=10_000)]
_Scale: TypeAlias = Annotated[list[Code], Field(min_length=2)]

_CONFIG = ConfigDict(frozen=True, extra="forbid", defer_build=True, use_attribute_docstrings=True)


class LongFormat(BaseModel):
    """The columns of a table with one row per response."""

    model_config = _CONFIG

    person: str = "person"
    item: str = "item"
    response: str = "response"


class DataOptions(BaseModel):
    """Wherever items are named, a range (A1..A5) or a pattern (A*) will do."""

    model_config = _CONFIG

    items: Annotated[Names, Field(min_length=1)] | None = None
    """The columns to analyse. By default those that the models name, else all item-like ones."""
    missing: Codes = []
    """Codes that mean no answer, beside blanks and NA."""
    reverse: Names = []
    """Items whose scale is read backwards."""
    order: _Scale | dict[str, _Scale] = {}
    """The whole rating scale, lowest first: one list, or a mapping from items to lists."""
    key: list[Code] | dict[str, Codes] = {}
    """Multiple choice: the right answers in the items' order, or a mapping from items to them."""
    id: str | None = None
    """The column that identifies persons. By default one with a name such as id."""
    long: LongFormat | None = None
    """For one row per response: the columns of person, item and response."""
    sheet: str | None = None
    """The workbook's sheet. By default the first with more than one column."""
    header: _RowCount | None = None
    """The line of the column names, or 0 if there is none. By default the first full line."""
    skip: _RowCount = 0
    """The number of rows right below the header that hold no answers."""
    separator: Annotated[str, Field(pattern=r'^[^"\r\n]$')] | None = None
    """The character between the cells of a text file."""
    encoding: str | None = None
    """The encoding of a text file that is not in UTF-8, UTF-16 or Windows-1252."""

    @field_validator("long", mode="before", json_schema_input_type=LongFormat | bool | None)
    @classmethod
    def _usual_columns(cls, value: Any) -> Any:
        return (LongFormat() if value else None) if isinstance(value, bool) else value

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str | None) -> str | None:
        try:
            return name and codecs.lookup(name).name
        except LookupError:
            raise ValueError(f"there is no encoding {name!r}") from None
