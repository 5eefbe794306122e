"""How long each sentence should last, for RTF and for the check of every output's length."""

import math
from collections import defaultdict
from typing import NamedTuple

from bench._analysis.grouping import VariantLog
from bench._analysis.voices import BRIEF_S, LEAST_SHARE, duration_ratio, durations_of, varies
from bench._record.events import Sample
from bench._record.header import Header
from bench._record.scenarios import AGAIN

_LEAST_SHARE_IF_VARYING = 0.6
_MOST_TRIMMED_S = 1.5


class _Standard(NamedTuple):
    """Of a variant that takes text, by sentence."""

    seconds: dict[str, Sample]
    """The rendering whose seconds count for its RTF."""
    lengths: dict[str, Sample]
    """The one that its outputs must be about as long as."""
    runaways: dict[str, float]
    """The seconds that count in place of a runaway's."""
    varies: bool


class StockDurations:
    """How long the stock model speaks each sentence: padding a backend's output earns nothing."""

    def __init__(self, header: Header, logs: list[VariantLog]) -> None:
        self._header = header
        # Where the model cannot say, the earliest listed variant that spoke it stands in.
        self._of_model = _first_heard([log for log in logs if not log.info.takes_text])
        # A backend that takes text has its own voice, of which the model says nothing.
        groups = defaultdict(list)
        for log in (log for log in logs if log.info.takes_text):
            is_apart = header.is_apart(log.label)
            groups[is_apart, log.label if is_apart else header.baseline_of(log.label)].append(log)
        self._of_text: dict[int, _Standard] = {}
        for group in groups.values():
            for log in group:
                processes = (process.identity.id for process in log.processes)
                self._of_text |= dict.fromkeys(processes, _standard(log, group))

    def took_text(self, sample: Sample) -> bool:
        return sample.process in self._of_text

    def seconds(self, sample: Sample) -> float | None:
        of_model = self._of_model.get(sample.sentence)
        if self.took_text(sample):
            standard = self._of_text[sample.process]
            if (of_text := standard.seconds.get(sample.sentence)) is None:
                return None
            if _seconds(of_text) > (usual_s := standard.runaways.get(sample.sentence, math.inf)):
                return usual_s or None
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
            wanted := self._of_text[sample.process].lengths.get(sample.sentence)
        ):
            # Hiss can hide where silence ends, so the kinder of the two readings counts.
            lengths = (_seconds(sample), _seconds(sample) + _extra_silence_s(wanted, sample))
            return min((s / _seconds(wanted) for s in lengths), key=lambda share: abs(share - 1))
        expected = self.seconds(sample)
        return _seconds(sample) / expected if expected else 1

    def least_share(self, sample: Sample) -> float:
        """Below this share an output was cut short, and above its inverse, drawn out."""
        standard = self._of_text.get(sample.process)
        if not (standard and standard.varies):
            return LEAST_SHARE
        wanted = standard.lengths.get(sample.sentence)
        return least_share_if_varying(wanted.outline.speech_s if wanted and wanted.outline else 0)


def least_share_if_varying(speech_s: float) -> float:
    """0 stands for an unknown length."""
    return _LEAST_SHARE_IF_VARYING ** (2 if 0 < speech_s < BRIEF_S else 1)


def _seconds(sample: Sample) -> float:
    return sample.output_length / sample.output_rate


def _extra_silence_s(one: Sample, other: Sample) -> float:
    """Return how much more silence the first has at its ends, up to what trimming could explain."""
    if one.silence is None or other.silence is None:
        return 0
    extra = one.silence / one.output_rate - other.silence / other.output_rate
    # Only in a damaged record is the silence longer than the audio.
    return max(-_MOST_TRIMMED_S, min(_MOST_TRIMMED_S, extra)) if -extra < _seconds(other) else 0


def _standard(log: VariantLog, group: list[VariantLog]) -> _Standard:
    """Peers of one pace share their seconds. Only a tone must be as long as another variant's."""
    own = durations_of(log)
    alike = [each for each in group if duration_ratio(own, durations_of(each)) == 1]
    return _Standard(
        _longest_heard(alike),
        _longest_heard([log] if log.speaks else alike),
        {f.output.sentence: f.usual_s for f in log.faults if f.kind == "runaway"},
        varies(log) or (not log.speaks and varies(group[0])),
    )


def _first_heard(logs: list[VariantLog]) -> dict[str, Sample]:
    return {
        sample.sentence: sample
        for log in reversed(logs)
        for sample in reversed(log.samples)
        if sample.output_length
    }


def _longest_heard(logs: list[VariantLog]) -> dict[str, Sample]:
    """Of the first that spoke each sentence. Its first rendering may be a stream that was cut."""
    faulty = {fault.output.outline for log in logs for fault in log.faults}
    return {
        sample.sentence: sample
        for is_flawed in (True, False)  # Faulty audio counts only where no other was heard.
        for log in reversed(logs)
        for sample in sorted(log.samples, key=_seconds)
        if sample.output_length and sample.scenario != AGAIN
        if bool(sample.flaw or sample.outline in faulty) == is_flawed
    }
