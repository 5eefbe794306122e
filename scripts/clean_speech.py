"""Renders clean speech by Kokoro and Piper, in many voices and with many seeds."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

from bench import Cache, ModelContext, Output, Sentence
from bench.forms import ONNX_FILE
from bench_kokoro.config import SAMPLE_RATE
from bench_piper.form import OnnxPiper
from bench_piper.model import Piper
from tests.fidelity.speaker import Speaker, Take

PIPER_VOICES = ("en_US-ljspeech-medium", "en_US-john-medium", "en_GB-cori-high")
_PIPER_DRAWS = 55
_KOKORO_SEEDS = 2
_PIPER_NOISE = (0.667, 1.0, 0.8)  # Its published defaults, which `--model piper` turns off.


@dataclass(frozen=True)
class Rendering:
    model: str
    name: str
    text: str
    audio: Output


def renderings(folder: Path, kokoro_voices: list[Path]) -> Iterator[Rendering]:
    """Each speaks the next of the short built-in sentences, and is kept in `folder`."""
    lines = (files("bench_corpora") / "short.jsonl").read_bytes().splitlines()
    takes: list[tuple[str, str, Callable[[Sentence], Output]]] = [
        ("Piper", f"{voice}.{seed}", partial(piper, voice))
        for voice in PIPER_VOICES
        for seed in range(_PIPER_DRAWS)
    ]
    takes += [
        ("Kokoro", f"{voice.stem}.{seed}", partial(_kokoro, voice, seed))
        for seed in range(_KOKORO_SEEDS)
        for voice in kokoro_voices
    ]
    folder.mkdir(parents=True, exist_ok=True)
    for index, (model, name, speak) in enumerate(takes):
        sentence = Sentence(**json.loads(lines[index % len(lines)]))
        if not (path := folder / f"{name}.npz").exists():
            audio = speak(sentence)
            np.savez(path, values=audio.values, rate=audio.rate)
        with np.load(path) as kept:
            yield Rendering(model, name, sentence.text, Output(kept["values"], int(kept["rate"])))


_speaker = cache(Speaker)


def _kokoro(voice: Path, seed: int, sentence: Sentence) -> Output:
    return Output(_speaker().say(sentence, Take(seed, voice=voice)), SAMPLE_RATE)


def piper(voice: str, sentence: Sentence) -> Output:
    model, form, session = _piper_voice(voice)
    prepared = model.prepare(sentence)
    noise = {"scales": np.array(_PIPER_NOISE, np.float32)}
    parts = [
        form.output(session.run(None, form.feeds(part) | noise))
        for part in (prepared.input, *prepared.continuation)
    ]
    return Output(np.concatenate([part.values for part in parts]), parts[0].rate)


@cache
def _piper_voice(voice: str) -> tuple[Piper, OnnxPiper, Any]:
    model = Piper(ModelContext({"voice": voice}, Cache.default(), print))
    form = OnnxPiper(model.provide(ONNX_FILE, {}))
    onnxruntime.set_seed(0)  # A session draws on from here, so each rendering has other noise.
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return model, form, onnxruntime.InferenceSession(form.path, options)
