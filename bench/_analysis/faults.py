"""What is wrong with each output on its own: cut off, run on, noisy, or another text's."""

import statistics
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from bench._record.events import Level, Outline, Sample
from bench._record.header import Header, SentenceInfo, VariantInfo
from bench._record.scenarios import LOAD

Kind = Literal["duplicate", "runaway", "noise", "cut-off", "too-short"]

_USUAL_PACE, _SLOWEST, _FASTEST = 15, 11, 25
"""In characters a second. A voice's own pace counts only between the last two, so that a fault in
every output is no excuse."""
_TOO_LONG, _SPARE_S, _LONGEST_TAIL_S = 1.7, 2.5, 4.0
_TOO_SHORT, _FEWEST_CHARACTERS = 2.2, 20
SHORTEST_NOISE_S, _LOUDEST_DB = 0.5, 6
_SHORTEST_CAP_S = 2.0
_AS_STOCK = 0.2

# Speech that is trimmed tightly may end at full level, but dies away in its last millisecond.
_ABRUPT_DB, _SUSPECT_DB, _SUSPECT_SHARE, _FEWEST_SUSPECTS = -6, -12, 0.25, 3
# Where a voice usually ends in a hush, far less gives a cut away, and less again once it has cut.
_HUSHED_DB, _UNHUSHED_DB, _KNOWN_TO_CUT_DB = -36, -23, -33


class Heard(NamedTuple):
    scenario: str
    sentence: str
    seconds: float
    outline: Outline


class Fault(NamedTuple):
    kind: Kind
    output: Heard
    words: str
    usual_s: float
    """How long this voice would usually speak the text."""


def outputs_of(samples: Iterable[Sample], levels: Iterable[Level]) -> list[Heard]:
    requests = (request for level in levels for request in level.requests)
    return [
        *(
            Heard(s.scenario, s.sentence, s.output_length / s.output_rate, s.outline)
            for s in samples
            if s.outline
        ),
        *(Heard(LOAD, r.sentence, r.audio_s, r.outline) for r in requests if r.outline),
    ]


def can_be_checked(info: VariantInfo, header: Header) -> bool:
    """Random or synthetic weights make no speech."""
    is_users = info.takes_text and not info.model
    return is_users or not header.weights or header.weights.kind == "real"


def is_speech(outputs: Sequence[Heard]) -> bool:
    """Tones and plain noise may have any length, and end anywhere."""
    return sum(bool(heard.outline.speech_s) for heard in outputs) > len(outputs) / 2


def find_faults(outputs: Sequence[Heard], header: Header, info: VariantInfo) -> list[Fault]:
    """Return at most one for each output."""

    def is_as_stock(heard: Heard) -> bool:
        length, rate = header.sentences[heard.sentence].stock_length, header.stock_rate
        is_known = length and rate and not info.takes_text
        return bool(is_known and abs(heard.seconds * (rate or 1) / (length or 1) - 1) < _AS_STOCK)

    voice = Voice(outputs, header.sentences)
    return [
        fault
        for heard in outputs
        if (fault := voice.fault(heard))
        if not (fault.kind in ("runaway", "too-short") and is_as_stock(heard))
    ]


class Voice:
    """What is usual for one variant, against which each of its outputs is held."""

    def __init__(self, outputs: Sequence[Heard], sentences: dict[str, SentenceInfo]) -> None:
        self._sentences = sentences
        speech = list({h.outline.checksum: h for h in outputs if h.outline.speech_s}.values())
        paces = [
            least / max(heard.outline.speech_s, 0.01)
            for heard in speech
            for least, most in [sentences[heard.sentence].spoken]
            if _FEWEST_CHARACTERS <= least > most / 2 and not heard.outline.noise_s
        ]
        self._pace = min(max(statistics.median(paces or [_USUAL_PACE]), _SLOWEST), _FASTEST)
        self._loudest_end_db = _loudest_end_db([heard.outline for heard in speech])
        longest_s = max((heard.seconds for heard in speech), default=0)
        at_longest = {h.sentence: h for h in speech if h.seconds == longest_s}
        cut = sum(heard.outline.end_db > _UNHUSHED_DB for heard in at_longest.values())
        is_capped = cut > 1 and (self._loudest_end_db is not None or cut > 2)
        self._cap_s = longest_s if is_capped and longest_s >= _SHORTEST_CAP_S else None

    def fault(self, heard: Heard) -> Fault | None:
        usual_s = self._sentences[heard.sentence].spoken[1] / self._pace
        found = next(self._faults(heard, usual_s), None)
        return Fault(found[0], heard, found[1], usual_s) if found else None

    def _faults(self, heard: Heard, usual_s: float) -> Iterator[tuple[Kind, str]]:
        outline, least = heard.outline, self._sentences[heard.sentence].spoken[0]
        if outline.same_as:
            yield "duplicate", "the audio of another text"
        has_tail = min(heard.seconds - outline.speech_s, heard.seconds - usual_s) > _LONGEST_TAIL_S
        if has_tail or heard.seconds > _TOO_LONG * usual_s + _SPARE_S:
            yield "runaway", f"too long for its text, at {heard.seconds:.1f} s"
        if outline.replays and outline.speech_s:
            yield "runaway", "too long for its text, since it replays its start"
        if outline.noise_s >= SHORTEST_NOISE_S:
            yield "noise", f"{outline.noise_s:.1f} s of noise"
        if not outline.speech_s:
            return
        if outline.level_db > _LOUDEST_DB:
            yield "noise", f"{outline.level_db:.0f} dB above full scale, which for floats is 1.0"
        if heard.seconds == self._cap_s:
            yield "cut-off", f"cut off at {heard.seconds:.2f} s, its longest length"
        is_loud = self._loudest_end_db is not None and outline.end_db > self._loudest_end_db
        if is_loud or outline.edge_db > _ABRUPT_DB:
            yield "cut-off", "cut off in mid-speech"
        if least >= _FEWEST_CHARACTERS and _TOO_SHORT * outline.speech_s < least / self._pace:
            yield "too-short", f"too short for its text, at {outline.speech_s:.1f} s"


def _loudest_end_db(outlines: Sequence[Outline]) -> float | None:
    """Return how loud the last 20 ms may be, or None if this voice is trimmed too tightly."""
    suspects = sum(outline.edge_db > _SUSPECT_DB for outline in outlines)
    if suspects >= max(_FEWEST_SUSPECTS, _SUSPECT_SHARE * len(outlines)):
        return _KNOWN_TO_CUT_DB
    ends = sorted(outline.end_db for outline in outlines)
    if not ends or ends[3 * (len(ends) - 1) // 4] > _HUSHED_DB:
        return None
    return _KNOWN_TO_CUT_DB if sum(end > _UNHUSHED_DB for end in ends) > 1 else _UNHUSHED_DB
