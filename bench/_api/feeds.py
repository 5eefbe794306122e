"""Fits a model's feeds to the inputs that a graph declares. Exports of one model differ in them."""

from collections.abc import Mapping, Sequence
from typing import Any

from bench._api.errors import Unavailable

_TYPES = {"float": "float32", "double": "float64"}


def fitted_feeds(feeds: Mapping[str, Any], declared: Sequence[Any]) -> dict[str, Any]:
    """One input may have another name, as `tokens` for `input_ids`, and any another precision.

    Each of `declared` has a `name`, a `shape` and a `type`: ONNX Runtime's name, or NumPy's.
    """
    missing = [each for each in declared if each.name not in feeds]
    spare = [name for name in feeds if name not in {each.name for each in declared}]
    named = dict(feeds)
    if len(missing) == len(spare) == 1 and _is_alike(feeds[spare[0]], missing[0]):
        named[missing.pop().name] = feeds[spare[0]]
    if missing or any(len(each.shape) not in (0, named[each.name].ndim) for each in declared):
        wanted = ", ".join(f"{each.name} {each.shape}" for each in declared)
        given = ", ".join(f"{name} {list(value.shape)}" for name, value in feeds.items())
        raise Unavailable(
            f"The file takes {wanted}, and the model has {given}.",
            "Give an export of this model, or choose another --model.",
        )
    return {each.name: named[each.name].astype(_type(each), copy=False) for each in declared}


def _is_alike(value: Any, declared: Any) -> bool:
    return bool(value.dtype.kind == _type(declared).kind and value.ndim == len(declared.shape))


def _type(declared: Any) -> Any:
    import numpy as np  # It is the backend's to import, on the clock.

    name = declared.type.removeprefix("tensor(").removesuffix(")")
    return np.dtype(_TYPES.get(name, name))
