"""Reads checkpoints in the official layout, and accounts for every tensor."""

import re
from collections.abc import Mapping
from pathlib import Path

import torch

from bench import InputError, require_tensors

Tensors = dict[str, torch.Tensor]

_REMEDY = "Give --weights the official kokoro-v1_0.pth, or leave the flag out."
_INSTANCE_NORM = re.compile(r".*\.(norm[12]|adain[12]\.\d+)\.norm\.(weight|bias)")
_WEIGHT_NORM_NAMES = {
    "parametrizations.weight.original0": "weight_g",
    "parametrizations.weight.original1": "weight_v",
}


def read_official(path: Path) -> Tensors:
    """Flatten the file's five state dicts into one, named as `KModel` names its tensors."""
    try:
        parts = torch.load(path, map_location="cpu", weights_only=True)
    except Exception as error:  # Unpickling a damaged file can raise nearly anything.
        raise InputError(
            f"{path.name} is damaged, or is not a checkpoint of tensors alone.", _REMEDY
        ) from error
    if not isinstance(parts, Mapping) or not all(isinstance(p, Mapping) for p in parts.values()):
        raise InputError(f"{path.name} does not hold Kokoro's five state dicts.", _REMEDY)
    return {
        f"{part}.{_plain_name(str(name))}": tensor
        for part, tensors in parts.items()
        for name, tensor in tensors.items()
        if not str(name).endswith("embeddings.position_ids")  # A constant in old checkpoints.
    }


def _plain_name(name: str) -> str:
    for parametrized, plain in _WEIGHT_NORM_NAMES.items():
        name = name.replace(parametrized, plain)
    return name.removeprefix("module.")


def complete(found: Tensors, expected: Tensors, source: str) -> Tensors:
    """Return every tensor of `expected`, or refuse the source.

    Two groups may be absent: the instance norms' affine parameters, which were never trained,
    and BERT's pooler, whose output is not used.
    """
    tensors = {
        name: torch.ones_like(like) if name.endswith("norm.weight") else torch.zeros_like(like)
        for name, like in expected.items()
        if _INSTANCE_NORM.fullmatch(name) or name.startswith("bert.pooler.")
    } | found
    require_tensors(tensors, expected, source, _REMEDY)
    return {name: tensors[name].float().contiguous() for name in expected}
