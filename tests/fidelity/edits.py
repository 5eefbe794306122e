"""Changes made to finished audio, harmful and harmless."""

import numpy as np
from numpy.typing import NDArray

Audio = NDArray[np.float32]


def cut(audio: Audio, start: int, end: int) -> Audio:
    return np.concatenate([audio[:start], audio[end:]])


def silenced(audio: Audio, start: int, end: int) -> Audio:
    return np.concatenate([audio[:start], np.zeros_like(audio[start:end]), audio[end:]])


def replaced(audio: Audio, start: int, end: int, other: Audio) -> Audio:
    """Put speech from the middle of `other` in a stretch's place."""
    filling = np.resize(other[len(other) // 4 : -len(other) // 4], end - start)
    return np.concatenate([audio[:start], filling, audio[end:]])


def with_spliced_frame(audio: Audio) -> Audio:
    middle = len(audio) // 2
    return np.concatenate([audio[:middle], audio[middle - 600 :]])


def with_noise(audio: Audio, snr_db: float) -> Audio:
    noise = np.random.default_rng(0).normal(0, audio.std() * 10 ** (-snr_db / 20), len(audio))
    return audio + noise.astype(np.float32)
