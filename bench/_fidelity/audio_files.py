"""Writes audio as WAV, for listening."""

import wave
from pathlib import Path

import numpy as np

from bench._api.output import Output


def write_wav(output: Output, path: Path) -> None:
    samples = np.clip(np.nan_to_num(output.values), -1, 1)
    with path.open("wb") as file, wave.open(file, "wb") as wav:
        wav.setnchannels(1)
        wav.setsampwidth(2)
        wav.setframerate(round(output.rate))
        wav.writeframes(np.round(samples * 32767).astype("<i2").tobytes())
