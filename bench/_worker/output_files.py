"""Outputs on disk, exactly as they were. Importing this imports NumPy."""

import wave
from contextlib import suppress
from pathlib import Path

import numpy as np

from bench._api.errors import InputError
from bench._api.output import Output, Steps


def save_output(output: Output, path: Path) -> None:
    steps = vars(output.steps) if output.steps else {}
    with path.open("wb") as file:
        np.savez(file, values=output.values, rate=output.rate, kind=output.kind, **steps)


def load_output(path: Path) -> Output:
    with np.load(path, allow_pickle=False) as stored:
        steps = Steps(stored["tokens"], stored["logits"]) if "logits" in stored else None
        return Output(stored["values"], float(stored["rate"]), stored["kind"].item(), steps)


def load_wav(path: Path) -> Output:
    """Read a file that `--save-audio` wrote."""
    with suppress(EOFError, wave.Error), path.open("rb") as file, wave.open(file) as wav:
        if (wav.getnchannels(), wav.getsampwidth()) == (1, 2) and wav.getframerate():
            frames = wav.readframes(wav.getnframes())
            samples = np.frombuffer(frames, "<i2", len(frames) // 2)
            return Output(samples / np.float32(32768), wav.getframerate())
    raise InputError(f"{path.name} is not as --save-audio wrote it.", "Restore it, or remove it.")
