"""Times of requests and of starts."""

import math
import statistics
from collections.abc import Collection, Sequence

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from bench._analysis.durations import StockDurations
from bench._analysis.heard import ONE_CHUNK_MS
from bench._analysis.stats.line import Line
from bench._record.events import Sample
from bench._record.header import Header
from bench._record.scenarios import COLD_PARTS
from bench.languages import primary

LENGTH_CLASSES = ("short", "medium", "long")
_SAMPLES_BEYOND_A_PERCENTILE = 5
_FEWEST_FOR_A_LINE, _LEAST_RANGE = 6, 2.5


class Latency(Struct, frozen=True):
    n: int = 0
    median_ms: float | None = None
    mean_ms: float | None = None
    max_ms: float | None = None
    p90_ms: float | None = None
    p95_ms: float | None = None
    p99_ms: float | None = None
    rtf: float | None = None
    first_audio_ms: float | None = None
    """The median time to the first sample or token. If they come whole, that is all of it."""
    text_ms: float | None = None
    """The median time of turning text into the model's input, which is outside the clock."""
    gap_ms: float | None = None
    longest_gap_ms: float | None = None
    """The median and the longest wait between streamed chunks."""
    prefill_ms: float | None = None
    tokens_per_s: float | None = None
    """Decoding steps over the whole time of the requests, prefill and sampling included."""
    shapes_seen: int = 0
    """Samples whose output length the process had met before."""
    by_length: dict[str, "Latency"] = {}
    reason: str | None = None
    """Why figures are null."""
    audible_ms: float | None = None
    """The median time until a player that starts on the first chunk makes a sound."""
    stall_ms: float | None = None
    """The mean time for each request that this player then waits for more."""
    stalled_share: float | None = None
    """Of the requests, those in which it waits at all."""
    cpu_rtf: float | None = None
    """CPU seconds for each second of speech, children and started servers included."""
    fixed_ms: float | None = None
    ms_per_s: float | None = None
    """The line through the times: what any request costs, and each second of speech adds."""


class Start(Struct, frozen=True):
    """Medians over `n` processes."""

    n: int = 0
    import_ms: float | None = None
    load_ms: float | None = None
    first_ms: float | None = None
    warmup_ms: float | None = None
    total_ms: float | None = None
    reason: str | None = None


def length_class(characters: int, language: str | None = None) -> str:
    # A character of these takes as long to say as several letters.
    letters = characters * {"ja": 2.3, "zh": 3.2}.get(primary(language), 1)
    return LENGTH_CLASSES[(letters > 60) + (letters > 160)]


def summarize_latency(
    samples: Collection[Sample], header: Header, durations: StockDurations, why_none: str
) -> Latency:
    if not samples:
        return Latency(reason=why_none)
    classes: dict[str, list[Sample]] = {name: [] for name in LENGTH_CLASSES}
    for sample in samples:
        characters = header.sentences[sample.sentence].characters
        classes[length_class(characters, header.language)].append(sample)
    by_length = {n: _latency(found, header, durations) for n, found in classes.items() if found}
    return replace(_latency(samples, header, durations), by_length=by_length)


def summarize_starts(starts: Collection[dict[str, float]], why_none: str) -> Start:
    if not starts:
        return Start(reason=why_none)
    imported, loaded, first, warmed = (
        statistics.median(start[part] for start in starts) for part in COLD_PARTS
    )
    total = statistics.median(sum(start.values()) for start in starts)
    return Start(len(starts), imported, loaded, first, warmed, total)


def real_time_factor(samples: Collection[Sample], durations: StockDurations) -> float | None:
    return _per_second([(s.ms, seconds) for s, seconds in _spoken(samples, durations)])


def _spoken(samples: Collection[Sample], durations: StockDurations) -> list[tuple[Sample, float]]:
    """Return those whose seconds of speech are known, each with its seconds."""
    return [(sample, seconds) for sample in samples if (seconds := durations.seconds(sample))]


def _per_second(costs: Sequence[tuple[float, float]]) -> float | None:
    """Return seconds spent for each second of speech, given each request's ms and seconds."""
    return sum(ms for ms, _ in costs) / 1000 / sum(s for _, s in costs) if costs else None


def _latency(samples: Collection[Sample], header: Header, durations: StockDurations) -> Latency:
    times = sorted(sample.ms for sample in samples)
    spoken = _spoken(samples, durations)
    timed = [(s.ms, seconds) for s, seconds in spoken]
    busy = [(s.cpu_ms, seconds) for s, seconds in spoken if s.cpu_ms is not None]
    tails = [_percentile(times, percent) for percent in (90, 95, 99)]
    own_text = (s for s in samples if not durations.took_text(s))
    text_times = [ms for s in own_text if (ms := header.sentences[s.sentence].text_ms) is not None]
    gaps = [gap for sample in samples for gap in sample.gaps_ms]
    if any(map(durations.took_text, samples)):
        gaps = [gap for gap in gaps if gap >= ONE_CHUNK_MS] or gaps
    played = [playback for sample in samples if (playback := sample.playback)]
    audible = [each.audible_ms for each in played if each.audible_ms is not None]
    prefills = [s.prefill_ms for s in samples if s.prefill_ms is not None]
    line = _line(timed)
    steps = sum(sample.steps or 0 for sample in samples)
    return Latency(
        n=len(times),
        median_ms=statistics.median(times),
        mean_ms=statistics.fmean(times),
        max_ms=times[-1],
        p90_ms=tails[0],
        p95_ms=tails[1],
        p99_ms=tails[2],
        rtf=_per_second(timed),
        first_audio_ms=statistics.median(s.first_chunk_ms for s in samples),
        text_ms=statistics.median(text_times) if text_times else None,
        gap_ms=statistics.median(gaps) if gaps else None,
        longest_gap_ms=max(filter(None, (s.longest_wait_ms for s in samples)), default=None),
        prefill_ms=statistics.median(prefills) if prefills else None,
        tokens_per_s=1000 * steps / sum(times) if steps else None,
        shapes_seen=sum(sample.output_seen for sample in samples),
        reason="p90, p95 and p99 need 50, 100 and 500 samples" if None in tails else None,
        audible_ms=statistics.median(audible) if audible else None,
        stall_ms=statistics.fmean(each.stall_ms for each in played) if played else None,
        stalled_share=statistics.fmean(each.stall_ms > 0 for each in played) if played else None,
        cpu_rtf=_per_second(busy),
        fixed_ms=line.intercept if line else None,
        ms_per_s=line.slope if line else None,
    )


def _line(spoken: Sequence[tuple[float, float]]) -> Line | None:
    """Too few or too like lengths cannot tell the two costs apart."""
    times, seconds = np.array(spoken).reshape(-1, 2).T
    if len(spoken) < _FEWEST_FOR_A_LINE or seconds.max() < _LEAST_RANGE * seconds.min():
        return None
    line = Line.through(seconds, times, (0, math.inf))
    return line if line.intercept >= 0 else Line(0, float(np.median(times / seconds)))


def _percentile(ordered: Sequence[float], percent: int) -> float | None:
    beyond = len(ordered) * (100 - percent) // 100
    return ordered[-beyond - 1] if beyond >= _SAMPLES_BEYOND_A_PERCENTILE else None
