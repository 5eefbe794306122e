"""A variant's grade: the worst of its scored sentences and of the checks on every output."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from msgspec import Struct
from msgspec.structs import asdict, replace

from bench._analysis import clips
from bench._analysis.durations import StockDurations
from bench._analysis.grouping import VariantLog
from bench._analysis.names import plain_name
from bench._api.output import Fidelity, Grade
from bench._record.events import Noise, Score, Words
from bench._record.record import Record
from bench._record.scenarios import COMPARED, LOAD, NOVEL

_ALIKE = ("matches", "close")
_NOTHING_TO_COMPARE = "it has nothing to be compared with but itself"
_MOST_CHANGED_WORDS = 12
_TRANSCRIBERS_ERRORS = 0.02

_Judged = tuple[str, str, Fidelity]
"""With the scenario and the sentence."""

# The transcriber errs too, on about one word in a hundred. All limits are above the reference's.
_OTHER_WORDS_IN_A_SENTENCE = 0.3
_OTHER_WORDS_IN_ALL = 0.1
_FEWEST_OTHER_WORDS = 3
_LOST_IN_ALL = 0.02
_FEWEST_LOST = 2
_UNINTELLIGIBLE = 0.5


class FidelityFigures(Struct, frozen=True):
    """Each is the worst over the scored outputs."""

    grade: Grade | None = None
    correlation: float | None = None
    spectral_correlation: float | None = None
    gain_db: float | None = None
    length_ratio: float | None = None
    deviations: tuple[str, ...] = ()
    worst_sentence: str | None = None
    sentences: int = 0
    logit_correlation: float | None = None
    token_agreement: float | None = None
    distribution_distance: float | None = None
    """These three are for sampled models, under teacher forcing."""
    spectral_distance_db: float | None = None
    local_distance_db: float | None = None
    scored: int = 0
    """How many outputs the grade rests on. A sentence gives one in each scenario."""
    worst_scenario: str | None = None
    word_error_rate: float | None = None
    reference_word_error_rate: float | None = None
    """Both are fractions of the same `words`, and not the worst of anything."""
    words: int = 0
    changed_words: tuple[tuple[str, str], ...] = ()
    """The first few that the reference has right: as written, and as heard."""

    @property
    def keeps_words(self) -> bool:
        allowed = (self.reference_word_error_rate or 0) + _TRANSCRIBERS_ERRORS
        return self.word_error_rate is not None and self.word_error_rate <= min(allowed, 0.5)

    @property
    def where(self) -> str:
        """Names the path that has the fault, unless it is that of new sentences."""
        scenario = self.worst_scenario or NOVEL
        return "" if scenario == NOVEL else f" on {plain_name(scenario)}"


class FidelitySummary(FidelityFigures, frozen=True):
    noise: FidelityFigures | None = None
    """The reference against itself."""
    baseline: FidelityFigures | None = None
    """This variant against the baseline."""
    reason: str | None = None
    scenarios: tuple[str, ...] = ()
    """Those of which an output was scored."""
    transcribed_by: str | None = None


@dataclass(frozen=True)
class _Transcripts:
    """A variant's word errors beside its reference's, and whether words were changed or lost."""

    own: dict[str, Words]
    reference: dict[str, Words]
    """Both by sentence. The reference has the same sentences, or none."""

    @property
    def words(self) -> int:
        return sum(each.words for each in self.own.values())

    @property
    def rate(self) -> float | None:
        return _rate(self.own)

    @property
    def reference_rate(self) -> float | None:
        return _rate(self.reference)

    @property
    def can_judge(self) -> bool:
        """Not if the transcriber cannot follow the reference either, as with random weights."""
        return bool(self.words) and (self.reference_rate or 0) < _UNINTELLIGIBLE

    def changes(self) -> Iterator[tuple[str, str]]:
        """Yield those that the reference does not have."""
        for sentence, own in self.own.items():
            shared = self.reference[sentence].changes if self.reference else ()
            yield from (change for change in own.changes if change not in shared)

    def faults(self) -> Iterator[tuple[str, str]]:
        """Yield each with the sentence that shows it best."""
        if not self.can_judge:
            return
        errors, lost = (self._excess(name) for name in ("errors", "lost"))
        for sentence, own in self.own.items():
            if lost[sentence] >= _FEWEST_LOST:
                yield sentence, f"{own.lost} of {own.words} words lost"
            elif errors[sentence] >= max(
                _FEWEST_OTHER_WORDS, _OTHER_WORDS_IN_A_SENTENCE * own.words
            ):
                yield sentence, f"{min(own.errors, own.words)} of {own.words} words wrong"
        for excess, fewest, share, what in (
            (lost, _FEWEST_LOST, _LOST_IN_ALL, "lost"),
            (errors, _FEWEST_OTHER_WORDS, _OTHER_WORDS_IN_ALL, "wrong"),
        ):
            if (total := sum(excess.values())) >= max(fewest, share * self.words):
                yield (
                    max(excess, key=excess.__getitem__),
                    f"{total / self.words:.0%} of all words {what}",
                )

    def _excess(self, count: str) -> dict[str, int]:
        return {
            sentence: getattr(own, count) - getattr(self.reference.get(sentence), count, 0)
            for sentence, own in self.own.items()
        }


class Grader:
    def __init__(
        self, record: Record, logs: Sequence[VariantLog], durations: StockDurations
    ) -> None:
        self._header = record.header
        self._logs = logs
        self._durations = durations
        self._noise = [(NOVEL, event.sentence, event.fidelity) for event in record.all(Noise)]
        self._clicks = clips.Clicks(record)
        self._words = _words_by_variant(record)

    def summarize(self, log: VariantLog, why_none: str = "") -> FidelitySummary:
        graded = [s for s in log.scores if s.against == "reference"]
        to_baseline = [_of(s) for s in log.scores if (s.against, s.scenario) == ("baseline", NOVEL)]
        under_load = [(LOAD, *each) for level in log.levels for each in level.graded.items()]
        heard, has_no_rendering = self._transcripts(log), self._has_only_itself(log)
        found = _worst(
            [
                *self._by_themselves(log, has_no_rendering),
                *map(_of, graded),
                *under_load,
                *_failed_checks(log, self._durations),
                *(
                    (NOVEL, name, Fidelity("broken", deviations=(why,)))
                    for name, why in heard.faults()
                ),
            ]
        )
        reason = None if graded else why_none
        if found.grade in (None, "matches") and heard.can_judge:
            found, reason = replace(found, grade="matches"), None
        elif found.grade in (None, "matches") and has_no_rendering and (graded or log.clips):
            found, reason = replace(found, grade=None), self._why_alone(log)
        # Agreement with the baseline counts only if that is itself held against a reference.
        outputs = {(s.scenario, s.sentence) for s in log.scores if graded}
        outputs |= {(NOVEL, name) for name in heard.own.keys() - {name for _, name in outputs}}
        counted = replace(
            found,
            sentences=len({sentence for _, sentence in outputs}),
            scored=len(outputs),
            word_error_rate=heard.rate,
            reference_word_error_rate=heard.reference_rate,
            words=heard.words,
            changed_words=tuple(itertools.islice(heard.changes(), _MOST_CHANGED_WORDS)),
        )
        return FidelitySummary(
            **asdict(counted),
            scenarios=tuple(name for name in COMPARED if name in dict(outputs)),
            noise=_worst(self._noise) if self._noise and graded else None,
            baseline=_worst(to_baseline) if to_baseline else None,
            reason=reason,
            transcribed_by=next((each.model for each in heard.own.values()), None),
        )

    def _group(self, log: VariantLog) -> list[VariantLog]:
        """Return the peers of which it is one. The first stands in for their reference."""
        header = self._header
        return [
            other
            for other in self._logs
            if {log.label, other.label} <= set(header.peers)
            and other.samples
            and header.baseline_of(other.label) == header.baseline_of(log.label)
        ]

    def _has_only_itself(self, log: VariantLog) -> bool:
        """Whether no rendering but its own bears it out."""
        group = self._group(log)
        scores = (s for other in group[1:] for s in other.scores if s.against == "reference")
        is_borne_out = any(s.fidelity.measures and s.fidelity.grade in _ALIKE for s in scores)
        if group and group[0] is not log:  # Nothing is graded against flawed audio.
            return not log.scores and any(sample.flaw for sample in group[0].samples)
        return bool(group) and not is_borne_out

    def _why_alone(self, log: VariantLog) -> str:
        disputed = "it serves as the reference, and no other backend agrees with it"
        first, *others = self._group(log)
        why = disputed if others else _NOTHING_TO_COMPARE
        if first is not log:
            why = f"the audio of `{first.label}`, with which it would be compared, is broken"
        return f"{why}. --transcribe checks its words"

    def _transcripts(self, log: VariantLog) -> _Transcripts:
        first = next(iter(self._group(log)), None)
        reference = {} if first is log else self._words[first.label if first else None]
        return _on_shared_sentences(self._words[log.label], reference)

    def _by_themselves(self, log: VariantLog, has_no_rendering: bool) -> Iterator[_Judged]:
        for clip in self._clicks.faulty(log):
            clicks = Fidelity("differs", deviations=(clips.in_words(clip.clicks),))
            yield clip.scenario, clip.sentence, clicks
        for clip in clips.noise(log) if has_no_rendering else ():
            yield clip.scenario, clip.sentence, Fidelity("broken", deviations=("not speech",))


def _of(score: Score) -> _Judged:
    return score.scenario, score.sentence, score.fidelity


def _failed_checks(log: VariantLog, durations: StockDurations) -> Iterator[_Judged]:
    for sample in log.samples:
        share, least = durations.share(sample), durations.least_share(sample)
        if sample.flaw:
            yield sample.scenario, sample.sentence, Fidelity("broken", deviations=(sample.flaw,))
        elif share < least:
            yield (
                sample.scenario,
                sample.sentence,
                Fidelity("broken", deviations=(f"cut short to {share:.0%}",)),
            )
        elif share > 1 / least:
            yield (
                sample.scenario,
                sample.sentence,
                Fidelity("differs", deviations=(f"{share:.2f} times as long",)),
            )


def _worst(judged: Iterable[_Judged]) -> FidelityFigures:
    listed = list(judged)
    if not listed:
        return FidelityFigures()

    def extreme(name: str, badness: Callable[[float], float]) -> float | None:
        values = (fidelity.measures.get(name) for *_, fidelity in listed)
        return max((value for value in values if value is not None), key=badness, default=None)

    scenario, sentence, worst = max(listed, key=lambda item: item[2].severity)
    # A fault that new sentences have too is no one path's.
    is_everywhere = any(name == NOVEL and each.grade == worst.grade for name, _, each in listed)
    # Several checks may fault one output, and a click can be the cause of a spectrum that is off.
    alike = (f for *where, f in listed if where == [scenario, sentence] and f.grade == worst.grade)
    return FidelityFigures(
        grade=worst.grade,
        correlation=extreme("correlation", lambda r: -r),
        spectral_correlation=extreme("spectral_correlation", lambda r: -r),
        gain_db=extreme("gain_db", abs),
        length_ratio=extreme("length_ratio", lambda ratio: abs(ratio - 1)),
        deviations=tuple(dict.fromkeys(name for each in alike for name in each.deviations)),
        worst_sentence=sentence,
        sentences=len(listed),
        scored=len(listed),
        worst_scenario=NOVEL if is_everywhere else scenario,
        logit_correlation=extreme("logit_correlation", lambda r: -r),
        token_agreement=extreme("token_agreement", lambda share: -share),
        distribution_distance=extreme("distribution_distance", abs),
        spectral_distance_db=extreme("spectral_distance_db", abs),
        local_distance_db=extreme("local_distance_db", abs),
    )


def _words_by_variant(record: Record) -> dict[str | None, dict[str, Words]]:
    """Return the words of the model that was used last, by label and sentence."""
    events, found = record.all(Words), defaultdict[str | None, dict[str, Words]](dict)
    for event in events:
        if event.model == events[-1].model:
            found[event.variant][event.sentence] = event
    return found


def _on_shared_sentences(own: dict[str, Words], reference: dict[str, Words]) -> _Transcripts:
    shared = [sentence for sentence in own if sentence in reference]
    if not shared:
        return _Transcripts(own, {})
    return _Transcripts({s: own[s] for s in shared}, {s: reference[s] for s in shared})


def _rate(transcripts: dict[str, Words]) -> float | None:
    words = sum(each.words for each in transcripts.values())
    return sum(each.errors for each in transcripts.values()) / words if words else None
