"""What the types that are stored as JSON are built from, and how they are written."""

from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import astuple

# Bounded, so that no arithmetic on an edited record can overflow.
Count = Annotated[int, Meta(ge=0, le=2**53)]
Positive = Annotated[float, Meta(ge=1e-9, le=1e12)]
NonNegative = Annotated[float, Meta(ge=0, le=1e12)]
Share = Annotated[float, Meta(ge=0, le=1)]
Language = Annotated[str, Meta(pattern="^[a-z0-9-]{2,50}$")]


class Data(Struct, frozen=True, kw_only=True):
    """Readers pass over fields that they do not know, so a new one needs only a default."""


class Role(Data, frozen=True):
    """Fields that belong together. In JSON they stand among those of the struct that holds them."""


def flattened(struct: Struct) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in zip(struct.__struct_encode_fields__, astuple(struct), strict=True):
        flat |= flattened(value) if isinstance(value, Role) else {key: value}
    return flat


def to_json(value: object) -> bytes:
    """Also writes text that is not Unicode, as a file's name need not be."""
    try:
        return msgspec.json.encode(value)
    except UnicodeEncodeError:
        return msgspec.json.encode(_escaped(msgspec.to_builtins(value)))


def _escaped(data: Any) -> Any:
    if isinstance(data, dict):
        return {_escaped(key): _escaped(value) for key, value in data.items()}
    if isinstance(data, list | tuple):
        return list(map(_escaped, data))
    return data.encode(errors="backslashreplace").decode() if isinstance(data, str) else data
