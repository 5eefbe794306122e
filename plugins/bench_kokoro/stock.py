"""The `kokoro` package's own `KModel`, without its text-to-phoneme stack or its lenient loading."""

import importlib
import importlib.util
import inspect
import io
import sys
from pathlib import Path
from typing import Any

import torch
from loguru import logger

from bench import Unavailable
from bench_kokoro.config import CONFIG
from bench_kokoro.wheels import install_advice, make_importable


def _import_kmodel() -> Any:
    # kokoro/__init__.py imports spaCy and espeak. Register the package without running it, and
    # forget it afterwards so that a later `import kokoro` gets the whole of it.
    if "kokoro" in sys.modules:
        return importlib.import_module("kokoro.model").KModel
    make_importable("kokoro")
    spec = importlib.util.find_spec("kokoro")
    assert spec is not None
    sys.modules["kokoro"] = importlib.util.module_from_spec(spec)
    try:
        return importlib.import_module("kokoro.model").KModel
    finally:
        del sys.modules["kokoro"]
        logger.disable("kokoro")  # As that file does; otherwise every request logs twice.


_KModel = _import_kmodel()


def untrained() -> Any:
    """Return a `KModel` with freshly initialised parameters, in evaluation mode."""
    # The wheel does not replace it: the record names the installed version as what was measured.
    if "repo_id" not in inspect.signature(_KModel).parameters:
        raise Unavailable("The installed kokoro is too old.", install_advice("kokoro"))
    no_weights = io.BytesIO()
    torch.save({}, no_weights)
    no_weights.seek(0)
    return _KModel(repo_id="hexgrad/Kokoro-82M", config=CONFIG, model=no_weights).eval()


def load(checkpoint: Path) -> Any:
    """Load a complete state dict. `KModel`'s own loader would pass over missing tensors."""
    model = untrained()
    model.load_state_dict(torch.load(checkpoint, map_location="cpu", weights_only=True))
    return model


@torch.no_grad()
def duration_features(model: Any, token_ids: list[int], style: list[float]) -> Any:
    """Run the model as far as its duration projection, at a few percent of a request's cost."""
    tokens = torch.tensor([token_ids])
    padding = torch.zeros_like(tokens, dtype=torch.bool)
    encoded = model.bert_encoder(model.bert(tokens, attention_mask=(~padding).int()))
    prosody_style = torch.tensor([style])[:, CONFIG["style_dim"] :]
    features = model.predictor.text_encoder(
        encoded.transpose(1, 2), prosody_style, torch.tensor([len(token_ids)]), padding
    )
    return model.predictor.lstm(features)[0][0]


@torch.no_grad()
def frame_count(model: Any, token_ids: list[int], style: list[float]) -> int:
    logits = model.predictor.duration_proj(duration_features(model, token_ids, style))
    return int(logits.sigmoid().sum(-1).round().clamp(min=1).sum())
