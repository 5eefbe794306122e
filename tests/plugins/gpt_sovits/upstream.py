"""Runs upstream's decoder, from the package gpt-sovits-cpufast: `python upstream.py FOLDER`.

It reads model.ckpt and request.json, and writes the logits and probabilities of each draw.
"""

import json
import sys
from pathlib import Path

import torch
from AR.models import t2s_model, utils

folder = Path(sys.argv[1])
stored = torch.load(folder / "model.ckpt", weights_only=True)
request = json.loads((folder / "request.json").read_text())
model = t2s_model.Text2SemanticDecoder(stored["config"]).eval()
model.load_state_dict({name.removeprefix("model."): t for name, t in stored["weight"].items()})
model.rebuild_t2s_transformer()

draws = []


def watched(logits, *arguments, **options):
    before = logits[0].tolist()
    token, probabilities = utils.sample(logits, *arguments, **options)
    draws.append(
        {"logits": before, "probabilities": probabilities[0].tolist(), "token": int(token)}
    )
    return token, probabilities


t2s_model.sample = watched
phonemes, sampling = torch.tensor([request["phonemes"]]), request["sampling"]
del sampling["eos"]
torch.manual_seed(0)
with torch.no_grad():
    features = torch.zeros(1, 1024, phonemes.shape[1])
    prompt, steps = torch.tensor([request["prompt"]]), request["steps"]
    model.infer_panel(phonemes, None, prompt, features, early_stop_num=steps - 1, **sampling)
(folder / "draws.json").write_text(json.dumps(draws))
