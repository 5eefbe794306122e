"""Holds a backend's audio in one run against its audio in another, by lengths and fingerprints."""

import statistics
from collections.abc import Iterator, Sequence

import numpy as np
from msgspec import Struct

from bench._analysis.durations import least_share_if_varying
from bench._analysis.voices import LEAST_SHARE
from bench._api.output import Grade
from bench._digest.digest import VariantDigest
from bench._digest.sounds import Sound
from bench._fidelity.speech import worst_grade
from bench._record.events import FINGERPRINT_STEPS_PER_DB

_SAME_SOUND_DB = 1.5
_SAME_SOUND_IF_VARYING_DB = 5.0
"""`scripts/false_alarms.py` shows the room that both have."""
_SAME_LEVEL_DB = 1.0
_SAME_LEVEL_IF_VARYING_DB = 3.0

_Pairs = Sequence[tuple[Sound, Sound]]


class AudioChange(Struct, frozen=True):
    """The new run's audio, graded against the old run's."""

    grade: Grade
    deviations: tuple[str, ...]
    sentences: int
    fingerprinted: int
    """Of the other sentences only the lengths are known."""


def audio_change(old: VariantDigest, new: VariantDigest) -> AudioChange | None:
    pairs = [(sound, new.sounds[name]) for name, sound in old.sounds.items() if name in new.sounds]
    if not pairs:
        return None
    heard = [(before, after) for before, after in pairs if before.fingerprint and after.fingerprint]
    is_varying = old.varies or new.varies
    found = [*_of_lengths(pairs, is_varying), *(_of_sounds(heard, is_varying) if heard else ())]
    grade = worst_grade(found)
    deviations = tuple(text for each, text in found if each == grade)
    return AudioChange(grade, deviations, len(pairs), len(heard))


def distance_db(first: bytes, second: bytes) -> float:
    """Return the RMS difference of two fingerprints."""
    one, other = (np.frombuffer(each, np.uint8).astype(np.float64) for each in (first, second))
    return float(np.sqrt(np.mean((one - other) ** 2))) / FINGERPRINT_STEPS_PER_DB


def _of_lengths(pairs: _Pairs, is_varying: bool) -> Iterator[tuple[Grade, str]]:
    shares = [_share(before, after) for before, after in pairs]
    speech_s = ((before.ms - (before.silence_ms or 0)) / 1000 for before, _ in pairs)
    least = np.array([least_share_if_varying(s) if is_varying else LEAST_SHARE for s in speech_s])
    usual = statistics.median(shares)
    if any(shares < least) or usual < LEAST_SHARE:
        yield "broken", f"cut short to {min(shares):.0%}"
    elif any(shares > 1 / least) or usual > 1 / LEAST_SHARE:
        yield "differs", f"{max(shares):.2f} times as long"


def _share(old: Sound, new: Sound) -> float:
    """Trimmed silence is no cut. Hiss can hide silence, so the kinder of two readings counts."""
    shares = [new.ms / max(old.ms, 1)]
    if old.silence_ms is not None and new.silence_ms is not None:
        shares.append(max(new.ms - new.silence_ms, 0) / max(old.ms - old.silence_ms, 1))
    return min(shares, key=lambda share: abs(share - 1))


def _of_sounds(pairs: _Pairs, is_varying: bool) -> Iterator[tuple[Grade, str]]:
    """One draw of a pipeline that varies may be far from another, so there the median counts."""
    distances = [distance_db(a.fingerprint or b"", b.fingerprint or b"") for a, b in pairs]
    distance = statistics.median(distances) if is_varying else max(distances)
    if distance > (_SAME_SOUND_IF_VARYING_DB if is_varying else _SAME_SOUND_DB):
        yield "differs", f"sound off by {distance:.1f} dB"
    gain = statistics.median((b.level_db or 0) - (a.level_db or 0) for a, b in pairs)
    if abs(gain) > (_SAME_LEVEL_IF_VARYING_DB if is_varying else _SAME_LEVEL_DB):
        yield "close", f"gain {gain:+.1f} dB"
