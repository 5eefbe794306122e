"""A sentence's audio in 64 bytes: enough to tell whether it changed, too little to hear words."""

import numpy as np

from bench._fidelity.spectra import decibels, speech_level
from bench._fidelity.waveform import Floats
from bench._record.events import FINGERPRINT_STEPS_PER_DB

_SLICES = 16
_BANDS = 4
_FLOOR_DB = -40.0


def fingerprint(power: Floats) -> bytes:
    """Reduce band power to its level in a few stretches of time and frequency, gain aside."""
    bands = power.reshape(len(power), _BANDS, -1).sum(axis=2) / speech_level(power)
    # The stretches overlap, so that a small shift in time changes each only a little.
    places = (np.arange(len(power)) + 0.5) / len(power) * (_SLICES - 1)
    weights = np.maximum(1e-9, 1 - np.abs(places - np.arange(_SLICES)[:, None]))
    levels = decibels(weights @ bands / weights.sum(axis=1, keepdims=True), _FLOOR_DB)
    return np.round((levels - _FLOOR_DB) * FINGERPRINT_STEPS_PER_DB).astype(np.uint8).tobytes()
