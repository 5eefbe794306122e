"""How long each sentence should last, for RTF and for the check of every output's length."""

import itertools
import math
import statistics
from collections import defaultdict

from bench._analysis.grouping import VariantLog
from bench._record.events import Sample
from bench._record.header import Header
from bench._record.scenarios import AGAIN, NOVEL

# Another rendering of the same words stays well above this share, unless the pipeline varies.
_LEAST_SHARE = 0.8
_LEAST_SHARE_IF_VARYING = 0.6
_DEVIATIONS = 7
_FEWEST_PAIRS = 6
_MOST_TRIMMED_S = 1.5


class StockDurations:
    """How long the stock model speaks each sentence: padding a backend's output earns nothing."""

    def __init__(self, header: Header, logs: list[VariantLog]) -> None:
        self._header = header
        # Where the model cannot say, the earliest listed variant that spoke it stands in.
        self._of_model = _first_heard([log for log in logs if not log.info.takes_text])
        # A backend that takes text has its own voice, of which the model says nothing.
        groups = defaultdict(list)
        for log in (log for log in logs if log.info.takes_text):
            groups[header.baseline_of(log.label)].append(log)
        self._of_text: dict[int, dict[str, Sample]] = {}
        self._spreads: dict[int, float] = {}
        for group in groups.values():
            heard, first_spread = _longest_heard(group), _spread(group[0])
            for log in group:
                processes = [process.identity.id for process in log.processes]
                self._of_text |= dict.fromkeys(processes, heard)
                self._spreads |= dict.fromkeys(processes, max(_spread(log), first_spread))

    def took_text(self, sample: Sample) -> bool:
        return sample.process in self._spreads

    def seconds(self, sample: Sample) -> float | None:
        of_model = self._of_model.get(sample.sentence)
        if self.took_text(sample):
            if (of_text := self._of_text[sample.process].get(sample.sentence)) is None:
                return None
            # Beside the model's own backends, it is given their silence, so trimming costs nothing.
            return _seconds(of_text) + (_extra_silence_s(of_model, of_text) if of_model else 0)
        if length := self._header.sentences[sample.sentence].stock_length:
            return length / (self._header.stock_rate or sample.output_rate)
        if self._header.sampled:  # Each draw has a length of its own.
            return _seconds(sample)
        return _seconds(of_model) if of_model else None

    def share(self, sample: Sample) -> float:
        """Return its length over the expected one."""
        if self.took_text(sample) and (
            wanted := self._of_text[sample.process].get(sample.sentence)
        ):
            # Hiss can hide where silence ends, so the kinder of the two readings counts.
            lengths = (_seconds(sample), _seconds(sample) + _extra_silence_s(wanted, sample))
            return min((s / _seconds(wanted) for s in lengths), key=lambda share: abs(share - 1))
        expected = self.seconds(sample)
        return _seconds(sample) / expected if expected else 1

    def least_share(self, sample: Sample) -> float:
        """Below this share an output was cut short, and above its inverse, drawn out."""
        by_chance = math.exp(-_DEVIATIONS * self._spreads.get(sample.process, 0))
        return max(_LEAST_SHARE_IF_VARYING, min(_LEAST_SHARE, by_chance))


def _seconds(sample: Sample) -> float:
    return sample.output_length / sample.output_rate


def _extra_silence_s(one: Sample, other: Sample) -> float:
    """Return how much more silence the first has at its ends, up to what trimming could explain."""
    if one.silence is None or other.silence is None:
        return 0
    extra = one.silence / one.output_rate - other.silence / other.output_rate
    # Only in a damaged record is the silence longer than the audio.
    return max(-_MOST_TRIMMED_S, min(_MOST_TRIMMED_S, extra)) if -extra < _seconds(other) else 0


def _spread(log: VariantLog) -> float:
    """Estimate the standard deviation of the log of one sentence's length, from call to call.

    It rests on a median, and not on first renderings, so that neither a stream that is sometimes
    cut nor a cache that is always wrong passes for variation.
    """
    lengths = defaultdict(list)
    for sample in log.samples:
        if sample.scenario != NOVEL and sample.output_length:
            lengths[sample.sentence].append(math.log(sample.output_length))
    steps = [abs(b - a) for each in lengths.values() for a, b in itertools.pairwise(each)]
    return statistics.median(steps) / 0.954 if len(steps) >= _FEWEST_PAIRS else 0


def _first_heard(logs: list[VariantLog]) -> dict[str, Sample]:
    return {
        sample.sentence: sample
        for log in reversed(logs)
        for sample in reversed(log.samples)
        if sample.output_length
    }


def _longest_heard(logs: list[VariantLog]) -> dict[str, Sample]:
    """Of the first that spoke each sentence. Its first rendering may be a stream that was cut."""
    return {
        sample.sentence: sample
        for is_flawed in (True, False)  # Silence counts only where nothing else was heard.
        for log in reversed(logs)
        for sample in sorted(log.samples, key=_seconds)
        if sample.output_length and sample.scenario != AGAIN and bool(sample.flaw) == is_flawed
    }
