"""Grades audio against a reference rendering of the same text; see docs/method.md.

`scripts/fidelity_margins.py` shows the room that each limit has.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from bench._api.output import GRADES, INTACT_DB, NOISE_DB, VARIATION_DB, Fidelity, Grade, Output
from bench._fidelity.comparison import AudioDifference, compare
from bench._fidelity.waveform import Unusable, Waveform, waveform_correlation

Finding = tuple[Grade, str]

# The limits of `broken` are fixed: an erratic reference must not excuse a lost word.
ABSURD_GAIN_DB = 20.0
_DROWNING_NOISE_DB = -15.0
_SAME_WORDS_LIKENESS = 0.72
_FAULT_EXCESS_DB = 4.0
_FAULT_UNLIKENESS = 0.2
_FAULT_MISSING_S = 0.06
_WORD_MISSING_S = 0.19

_HEADROOM = 1.5

_MEASURES = (
    "correlation",
    "spectral_correlation",
    "gain_db",
    "length_ratio",
    "spectral_distance_db",
    "local_distance_db",
)


@dataclass(frozen=True)
class Margins:
    """How far an output may stray and still match."""

    gain_db: float = 0.5
    peak_db: float = 4.0
    noise_db: float = -50.0
    distance_db: float = 1.7
    local_distance_db: float = 4.0
    missing_s: float = 0.06
    drift_s: float = 0.08
    """For length and timing: three of Kokoro's frames."""

    def covering(self, own: AudioDifference) -> "Margins":
        """Widen each margin to cover the way in which the reference differs from itself."""
        return Margins(
            gain_db=max(self.gain_db, _HEADROOM * abs(own.gain_db)),
            peak_db=max(self.peak_db, _HEADROOM * abs(own.peak_db)),
            noise_db=max(self.noise_db, own.noise_db + 3),
            distance_db=max(self.distance_db, _HEADROOM * own.distance_db),
            local_distance_db=max(self.local_distance_db, _HEADROOM * own.local_distance_db.value),
            missing_s=max(self.missing_s, _HEADROOM * own.missing_s.value),
            drift_s=max(self.drift_s, _HEADROOM * abs(own.extra_s), _HEADROOM * own.retimed_s),
        )


SAME_WORDS_DB = 7
"""Piper's draws lie up to about 6 dB apart, and two sentences over 8 dB."""
_SAME_WORDS = Margins(distance_db=SAME_WORDS_DB)


def is_faulty(found: AudioDifference, margins: Margins) -> bool:
    return any(_faults(found, margins))


def findings(found: AudioDifference, margins: Margins) -> list[Finding]:
    """Return what keeps an output from matching, the gravest first."""
    # Once speech is broken, the finer measures describe only the wreck.
    if fault := next(_faults(found, margins), None):
        return [("broken", fault)]
    return list(_deviations(found, margins))


def _faults(found: AudioDifference, margins: Margins) -> Iterator[str]:
    if found.noise_db > _DROWNING_NOISE_DB:
        yield f"drowned in noise at {found.noise_db:.0f} dB"

    local, missing, stands_out = found.local_distance_db, found.missing_s, _stands_out(found)
    unlike = found.likeness < _SAME_WORDS_LIKENESS and found.distance_db > margins.distance_db
    if unlike and not stands_out:
        yield "other speech"
    if _lacks_speech(found):
        yield f"speech missing near {missing.at_s:.1f} s"
    if stands_out and (unlike or found.local_unlikeness.value > _FAULT_UNLIKENESS):
        yield f"other sound near {local.at_s:.1f} s"

    if abs(found.gain_db) > ABSURD_GAIN_DB:
        yield f"gain {found.gain_db:+.1f} dB"


def _stands_out(found: AudioDifference) -> bool:
    """Another voice is distant everywhere. A faulty word stands out from its own sentence."""
    return found.local_distance_db.value > _FAULT_EXCESS_DB + 2 * found.typical_distance_db


def _lacks_speech(found: AudioDifference) -> bool:
    return found.missing_s.value >= (_FAULT_MISSING_S if _stands_out(found) else _WORD_MISSING_S)


def _deviations(found: AudioDifference, margins: Margins) -> Iterator[Finding]:
    local, missing = found.local_distance_db, found.missing_s
    # Each phoneme's duration is rounded, so a longer sentence has more chances to slip.
    drift_s = max(margins.drift_s, found.reference_s / 100)

    if found.distance_db > margins.distance_db:
        yield "differs", f"spectrum off by {found.distance_db:.1f} dB"
    elif local.value > margins.local_distance_db:
        yield "differs", f"spectrum off by {local.value:.1f} dB near {local.at_s:.1f} s"
    elif missing.value > margins.missing_s:
        yield "differs", f"{missing.value:.2f} s of sound missing near {missing.at_s:.1f} s"
    if found.retimed_s > drift_s:
        yield "differs", f"timing off by {found.retimed_s:.2f} s"

    if abs(found.gain_db) > margins.gain_db:
        yield "close", f"gain {found.gain_db:+.1f} dB"
    if abs(found.peak_db) > margins.peak_db:
        yield "close", f"peak {found.peak_db:+.1f} dB"
    if found.noise_db > margins.noise_db:
        yield "close", f"noise at {found.noise_db:.0f} dB"
    if abs(found.extra_s) > drift_s:
        is_silence = abs(found.extra_speech_s) <= drift_s
        cause = " (silence trimmed)" if is_silence and found.extra_s < 0 else ""
        yield "close", f"length {found.extra_s:+.2f} s{cause}"


def score(output: Output, reference: Output, noise: Output | None) -> Fidelity:
    """Grade `output`. `noise` is the reference rendered with another seed, and widens margins."""
    margins = Margins()
    if noise is not None:
        with suppress(Unusable):
            own = compare(Waveform.of(noise), Waveform.of(reference))
            margins = margins if is_faulty(own, margins) else margins.covering(own)
    return score_within(output, reference, margins)


def score_again(output: Output, first: Output) -> Fidelity:
    """Grade a second rendering against the first, and mark it if it may be another draw."""
    with suppress(Unusable):
        got, wanted = Waveform.of(output), Waveform.of(first)
        own = compare(got, wanted)
        is_audible = any(grade != "close" for grade, _ in findings(own, Margins()))
        if not is_faulty(own, _SAME_WORDS):
            found = _judged(own, got, wanted, Margins())
            marks = {VARIATION_DB: own.distance_db} if is_audible else {}
            return replace(found, measures=found.measures | marks)
    return score_within(output, first, _SAME_WORDS)


def score_within(output: Output, reference: Output, margins: Margins) -> Fidelity:
    try:
        wanted = Waveform.of(reference)
    except Unusable as reason:
        return Fidelity("broken", dict.fromkeys(_MEASURES), (f"the reference is {reason}",))
    try:
        got = Waveform.of(output)
    except Unusable as reason:
        return Fidelity("broken", dict.fromkeys(_MEASURES), (str(reason),))
    return _judged(compare(got, wanted), got, wanted, margins)


def _judged(
    comparison: AudioDifference, got: Waveform, wanted: Waveform, margins: Margins
) -> Fidelity:
    measures = {
        "correlation": waveform_correlation(got, wanted),
        "spectral_correlation": comparison.spectral_correlation,
        "gain_db": comparison.gain_db,
        "length_ratio": got.seconds / wanted.seconds,
        "spectral_distance_db": comparison.distance_db,
        "local_distance_db": comparison.local_distance_db.value,
    }
    if comparison.noise_db > _DROWNING_NOISE_DB:
        measures |= {INTACT_DB: 0.0, NOISE_DB: comparison.noise_db}
    elif _lacks_speech(comparison):
        measures[INTACT_DB] = comparison.intact_distance_db
    found = findings(comparison, margins)
    if got.rate != wanted.rate:
        found.append(("close", f"sampled at {got.rate:g} Hz, not {wanted.rate:g}"))
    return graded(found, measures)


def graded(found: Sequence[Finding], measures: dict[str, float | None]) -> Fidelity:
    return Fidelity(worst_grade(found), measures, tuple(deviation for _, deviation in found))


def worst_grade(found: Sequence[Finding]) -> Grade:
    return max((grade for grade, _ in found), key=GRADES.index, default=GRADES[0])
