"""Checkpoints in upstream's layout: a pickle of `config` and `weight`, read as data alone."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from bench import InputError, require_tensors
from bench_gpt_sovits.network import Network, Sizes

SIZES = {
    "real": Sizes(layers=24, width=512, heads=16, phonemes=732, vocabulary=1025),
    "small": Sizes(layers=2, width=64, heads=4, phonemes=732, vocabulary=1025),
}
_CONFIG_KEYS = {
    "layers": "n_layer",
    "width": "hidden_dim",
    "heads": "head",
    "phonemes": "phoneme_vocab_size",
    "vocabulary": "vocab_size",
}
# How each of our names differs from upstream's.
_RENAMED = {
    "features.": "bert_proj.",
    "phonemes.": "ar_text_embedding.word_embeddings.",
    "tokens.": "ar_audio_embedding.word_embeddings.",
    "text_position_scale": "ar_text_position.alpha",
    "audio_position_scale": "ar_audio_position.alpha",
    "head.": "ar_predict_layer.",
    "layers.": "h.layers.",
    ".to_qkv.": ".self_attn.in_proj_",
    ".from_heads.": ".self_attn.out_proj.",
}
_MOST_LAYERS = 256
_REMEDY = "Give --weights a GPT-SoVITS s1 checkpoint, such as s1v3.ckpt; not a SoVITS .pth."


def load(path: Path) -> Network:
    sizes, tensors = read(path)
    network = _skeleton(sizes)
    network.load_state_dict({name: value.float() for name, value in tensors.items()}, assign=True)
    return network.eval().requires_grad_(False)


def read(path: Path) -> tuple[Sizes, dict[str, Tensor]]:
    """Return every tensor of the network by our name for it, or refuse the file."""
    try:
        stored = torch.load(path, map_location="cpu", weights_only=True)
    except Exception as error:  # Unpickling a damaged file can raise nearly anything.
        cause = f"{path.name} is damaged, or holds more than tensors and plain data."
        raise InputError(cause, _REMEDY) from error
    try:
        sizes, found = _sizes(stored["config"]["model"]), dict(stored["weight"])
    except (LookupError, TypeError, ValueError) as error:
        raise InputError(f"{path.name} has no usable `config` and `weight`.", _REMEDY) from error

    expected = _skeleton(sizes).state_dict()
    require_tensors(found, {_stored_name(n): t for n, t in expected.items()}, path.name, _REMEDY)
    return sizes, {name: found[_stored_name(name)] for name in expected}


def write_random(sizes: Sizes, target: Path) -> None:
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        network = Network(sizes)
    # As in the published files, in half precision.
    weight = {_stored_name(name): value.half() for name, value in network.state_dict().items()}
    config = {key: getattr(sizes, name) for name, key in _CONFIG_KEYS.items()}
    config |= {"embedding_dim": sizes.width, "EOS": sizes.end_token, "dropout": 0}
    with target.open("wb") as file:  # Given a path, torch would store its name in the file.
        torch.save({"config": {"model": config}, "weight": weight}, file)


def _sizes(config: Any) -> Sizes:
    sizes = Sizes(**{name: int(config[key]) for name, key in _CONFIG_KEYS.items()})
    if not all(0 < size < 1 << 20 for size in vars(sizes).values()):
        raise ValueError("a size is out of range")
    if sizes.layers > _MOST_LAYERS or sizes.width % sizes.heads or sizes.width % 2:
        raise ValueError("the sizes do not fit together")
    return sizes


def _skeleton(sizes: Sizes) -> Network:
    with torch.device("meta"):
        return Network(sizes)


def _stored_name(name: str) -> str:
    for ours, theirs in _RENAMED.items():
        name = name.replace(ours, theirs)
    return f"model.{name}"
