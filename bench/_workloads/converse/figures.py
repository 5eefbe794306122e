"""What a person in the conversation would notice, and whether the words were all there."""

import itertools
import statistics
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

from msgspec import Struct

from bench._analysis.grouping import VariantLog
from bench._analysis.likeness import Judged
from bench._analysis.voices import SAME_RENDERING_DB, duration_ratio
from bench._api.output import Fidelity
from bench._api.playback import slots
from bench._record.chunks import unpack
from bench._record.events import Feeding, Recheck, Sample, Waste
from bench._record.scenarios import FED, INTERRUPTED, NOVEL
from bench._record.settings import Ceiling
from bench._workloads.standard.figures import Analysis, Figures, Measured

Spans = list[tuple[float, float]]
"""From and to, in milliseconds since the first piece of text."""

_WORD_S, _SAME_SOUND = 0.15, 0.02
_OTHER_RENDERING = {FED: 0.75, INTERRUPTED: 0.6}
"""One draw of a text may have this share of another's sound. A short text varies more."""
ALL_RENDERINGS = 0.88
"""The same, over all of a variant's replies."""
_NEARLY_SPOKEN = 0.5
"""Of a sentence. Where the engine splits, the audio's place in the text is only estimated."""


class Timeline(Struct, frozen=True):
    text_ms: list[float]
    audio_ms: list[float]
    """When each piece and each chunk came."""
    audible_ms: float
    playing: Spans
    awaiting_text: Spans
    awaiting_engine: Spans


class ConversationFigures(Figures, frozen=True):
    n: int
    """Fed replies."""
    split_by: Literal["backend", "bench"] | None
    audible_ms: float | None
    """The median time from the first piece of text until sound."""
    text_wait_ms: float | None
    """The median part of that in which no sentence was ready to be spoken."""
    stall_ms: float | None
    feed_stall_ms: float | None
    """The mean pauses in a reply: with text ready, and for lack of it."""
    reply_ms: float | None
    reply_after_interruption_ms: float | None
    """The median wait for the sound of a short reply."""
    wasted_cpu_ms: float | None
    """The mean CPU time that an abandoned reply took."""
    rechecked: int
    """How many outputs were held against the same text spoken whole and undisturbed."""
    timelines: dict[str, Timeline]
    """By sentence."""

    @property
    def gated(self) -> dict[Ceiling, float | None]:
        return {"audible": self.audible_ms}


class ConverseAnalysis(Analysis):
    revisits_novel_sentences = expects_new_shapes = False

    def figures(self, of: Measured) -> Figures | None:
        if of.log.status != "ok":
            return None
        fed, feedings = _samples(of.log, FED), of.log.all(Feeding)
        lines = {
            feeding.sentence: timeline(sample, feeding)
            for sample, feeding in itertools.product(fed, feedings)
            if sample.sentence == feeding.sentence and sample.output_length
        }
        waits = [_first_wait(line) for line in lines.values()]
        return ConversationFigures(
            n=len(fed),
            split_by=("bench" if feedings[0].ends else "backend") if feedings else None,
            audible_ms=_median_audible_ms(fed),
            text_wait_ms=statistics.median(waits) if waits else None,
            stall_ms=_mean(_paused_ms(line, line.awaiting_engine) for line in lines.values()),
            feed_stall_ms=_mean(_paused_ms(line, line.awaiting_text) for line in lines.values()),
            reply_ms=_median_audible_ms(_samples(of.log, NOVEL)),
            reply_after_interruption_ms=_median_audible_ms(_samples(of.log, INTERRUPTED)),
            wasted_cpu_ms=_mean(waste.cpu_ms for waste in of.log.all(Waste)),
            rechecked=len(of.log.all(Recheck)),
            timelines=lines,
        )

    def faults(self, log: VariantLog) -> Iterator[Judged]:
        for scenario in (FED, INTERRUPTED):
            checks = [check for check in log.all(Recheck) if check.scenario == scenario]
            for check in _faulty(checks):
                seconds = f"{abs(check.sound_s - check.again_s):.1f} s"
                found = (
                    f"words are lost: {seconds} less speech than when the text is not fed"
                    if scenario == FED
                    else "other speech than when it is undisturbed"
                    if check.is_other_speech
                    else f"the abandoned reply leaks: {seconds} of extra speech"
                )
                yield scenario, check.sentence, Fidelity("broken", deviations=(found,))


def timeline(sample: Sample, feeding: Feeding) -> Timeline:
    """Each wait of the player is the feed's until the sentence that it lacks is ready."""
    pieces = [piece.ms for piece in unpack(feeding.pieces)]
    chunks = [(c.ms, c.length) for c in sample.arrivals if c.length]
    chunks = chunks or [(sample.ms, sample.output_length)]
    audible_ms = (sample.playback and sample.playback.audible_ms) or chunks[0][0]
    sentences = list(unpack(feeding.sentences))
    ends = feeding.ends or _estimated_ends([s.length or 1 for s in sentences], chunks)
    line = Timeline(pieces, [ms for ms, _ in chunks], audible_ms, [], [], [])
    for dry_ms, start_ms, end_ms, samples in slots(chunks, sample.output_rate):
        if start_ms > dry_ms:
            lacked = (s.ms for s, end in zip(sentences, ends, strict=False) if end > samples.start)
            # An engine that speaks before a sentence is over needed no more than it had.
            needed_ms = max((piece for piece in pieces if piece <= start_ms), default=0)
            ready_ms = max(dry_ms, min(next(lacked, sentences[-1].ms), needed_ms))
            line.awaiting_text.append((dry_ms, ready_ms))
            line.awaiting_engine.append((ready_ms, start_ms))
        elif line.playing:  # It follows the last chunk without a gap.
            start_ms, _ = line.playing.pop()
        line.playing.append((start_ms, end_ms))
    return line


def _estimated_ends(characters: list[int], chunks: list[tuple[float, int]]) -> Sequence[float]:
    samples = list(itertools.accumulate(length for _, length in chunks))
    if len(chunks) == len(characters):  # Many engines answer each sentence with one chunk.
        return samples
    ends = zip(itertools.accumulate(characters), characters, strict=True)
    return [(end - (1 - _NEARLY_SPOKEN) * n) * samples[-1] / sum(characters) for end, n in ends]


def _faulty(checks: Sequence[Recheck]) -> list[Recheck]:
    """A fed reply may not have less speech than it should, nor an interrupting one more."""

    def sides(check: Recheck) -> tuple[float, float]:
        pair = check.sound_s, check.again_s
        return pair if check.scenario == FED else pair[::-1]

    def is_faulty(check: Recheck) -> bool:
        less, more = sides(check)
        is_alike = check.distance_db is not None and check.distance_db < SAME_RENDERING_DB
        share = 1 - _SAME_SOUND if is_alike else _OTHER_RENDERING[check.scenario]
        return less < min(share * more, more - _WORD_S)

    less, more = ([(c.sentence, sides(c)[side]) for c in checks] for side in (0, 1))
    is_usual = len(checks) > 2 and duration_ratio(less, more) < ALL_RENDERINGS
    others = [c for c in checks if c.is_other_speech and c.scenario == INTERRUPTED]
    return [
        *filter(is_faulty, checks),
        *([max(checks, key=lambda c: sides(c)[1] - sides(c)[0])] if is_usual else ()),
        *(others if len(others) > max(1, len(checks) / 2) else ()),  # One draw may align badly.
    ]


def _first_wait(line: Timeline) -> float:
    return sum(end - start for start, end in line.awaiting_text if end <= line.audible_ms)


def _paused_ms(line: Timeline, waits: Spans) -> float:
    return sum(end - start for start, end in waits if end > line.audible_ms)


def _samples(log: VariantLog, scenario: str) -> list[Sample]:
    return list(log.by_scenario.get(scenario, {}).values())


def _median_audible_ms(samples: Iterable[Sample]) -> float | None:
    heard = (sample.playback.audible_ms for sample in samples if sample.playback)
    return statistics.median(times) if (times := [ms for ms in heard if ms is not None]) else None


def _mean(values: Iterable[float]) -> float | None:
    return statistics.fmean(listed) if (listed := list(values)) else None
