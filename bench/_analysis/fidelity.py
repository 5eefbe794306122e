"""A variant's grade: the worst of its scored sentences and of the checks on every output."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence

from msgspec import Struct
from msgspec.structs import asdict, replace

from bench._analysis import clips
from bench._analysis.durations import StockDurations
from bench._analysis.grouping import VariantLog
from bench._analysis.likeness import Judged, Likeness, judged
from bench._analysis.measures import loses_score
from bench._analysis.names import step_name
from bench._analysis.transcripts import (
    UNINTELLIGIBLE,
    Transcripts,
    on_shared_sentences,
    words_by_variant,
)
from bench._api.output import Fidelity, Grade
from bench._record.events import Noise
from bench._record.record import Record
from bench._record.scenarios import COMPARED, LOAD, NOVEL

_ALIKE = ("matches", "close")
_BASELINE = ("baseline", NOVEL)
_NOTHING_TO_COMPARE = "it has nothing to be compared with but itself"
_MOST_CHANGED_WORDS = 12
_TRANSCRIBERS_ERRORS = 0.02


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
    checked: int = 0
    """How many outputs were checked on their own."""
    faults: dict[str, int] = {}
    """By kind, how many of those failed."""
    is_alone: bool = False
    """Whether its grade rests on those checks, with no other variant to bear it out."""
    is_mutual: bool = False
    """Whether it is the first, and `differs` only since the others differ from it."""
    loses_score: bool = False
    """Whether a predicted quality is worse than its baseline's by more than the tolerance."""

    @property
    def word(self) -> str | None:
        """The grade, as a table shows it."""
        return "healthy" if self.is_alone and self.grade == "matches" else self.grade

    @property
    def keeps_words(self) -> bool:
        allowed = min((self.reference_word_error_rate or 0) + _TRANSCRIBERS_ERRORS, UNINTELLIGIBLE)
        return self.word_error_rate is not None and self.word_error_rate <= allowed

    @property
    def where(self) -> str:
        """Names the path that has the fault, unless it is that of new sentences."""
        scenario = self.worst_scenario or NOVEL
        return {NOVEL: "", LOAD: " under load"}.get(scenario, f" on {step_name(scenario)}")


class FidelitySummary(FidelityFigures, frozen=True):
    noise: FidelityFigures | None = None
    """The reference against itself."""
    baseline: FidelityFigures | None = None
    """This variant against the baseline."""
    reason: str | None = None
    scenarios: tuple[str, ...] = ()
    """Those of which an output was scored."""
    transcribed_by: str | None = None
    examples: dict[str, tuple[str, str]] = {}
    """For each kind of fault, a sentence and what was found."""


class Grader:
    def __init__(
        self, record: Record, logs: Sequence[VariantLog], durations: StockDurations
    ) -> None:
        self._header = record.header
        self._logs, self._by_label = logs, {log.label: log for log in logs}
        self._likeness = Likeness(record, logs)
        self._durations = durations
        self._noise = [(NOVEL, event.sentence, event.fidelity) for event in record.all(Noise)]
        self._clicks = clips.Clicks(record)
        self._words = words_by_variant(record)

    def summarize(self, log: VariantLog, why_none: str = "") -> FidelitySummary:
        likeness, heard = self._likeness, self._transcripts(log)
        to_others = [each for found in likeness.to_others(log).values() for each in found]
        graded = [*to_others, *likeness.to_itself(log)]
        under_load = [(LOAD, *each) for level in log.levels for each in level.graded.items()]
        is_engine = self._group(log) == [log] and any(map(self._header.is_apart, self._by_label))
        # In older records, the first peer's scores are against its own repeats.
        is_first = next(iter(self._group(log)), None) is log and None in likeness.to_others(log)
        is_alone = not ((to_others and not is_first) or self._is_borne_out(log))
        mutual = self._unlike_all(log) if is_alone else []
        found = _worst(
            [
                *self._header.settings.workload.analysis().faults(log),
                *self._by_themselves(log, is_alone and log.info.takes_text),
                *graded,
                *under_load,
                *mutual,
                *_failed_checks(log, self._durations),
                *((NOVEL, name, _broken(why)) for name, why in heard.faults(is_apart=is_engine)),
            ]
        )
        if faults := Counter(fault.kind for fault in log.faults):  # They say more than a likeness.
            own = next(f for f in log.faults if f.kind == faults.most_common(1)[0][0])
            plain = _worst(_of_faults(log))
            where = {"worst_sentence": own.output.sentence, "worst_scenario": plain.worst_scenario}
            found = replace(found, deviations=(own.words,), **where)
        why_none = "it is what the others are held against" if self._held_against(log) else why_none
        reason = None if found.grade else why_none
        if found.grade in (None, "matches") and (heard.can_judge or log.speaks):
            found, reason = replace(found, grade="matches"), None
        elif found.grade in (None, "matches") and is_alone and self._group(log) and log.clips:
            found, reason = replace(found, grade=None), self._why_alone(log)
        # Agreement with the baseline counts only if that is itself held against a reference.
        outputs = {(s.scenario, s.sentence) for s in log.scores if graded}
        outputs |= {each[:2] for found in self._held_against(log).values() for each in found}
        outputs |= {(NOVEL, name) for name in heard.own.keys() - {name for _, name in outputs}}
        counted = replace(
            found,
            sentences=len({sentence for _, sentence in outputs}),
            scored=len(outputs),
            word_error_rate=heard.rate,
            reference_word_error_rate=heard.reference_rate,
            words=heard.words,
            changed_words=tuple(itertools.islice(heard.changes(), _MOST_CHANGED_WORDS)),
            checked=len(log.outputs) * log.speaks,
            faults=dict(faults),
            is_alone=is_alone and log.speaks,
            is_mutual=bool(mutual),
            loses_score=loses_score(self._header, log, self._logs),
        )
        to_baseline = [judged(s) for s in log.scores if (s.against, s.scenario) == _BASELINE]
        if any(score.peer == self._header.baseline_of(log.label) for score in log.scores):
            to_baseline = to_others
        examples = {f.kind: (f.output.sentence, f.words) for f in reversed(log.faults)}
        return FidelitySummary(
            **asdict(counted),
            scenarios=tuple(name for name in COMPARED if name in dict(outputs)),
            noise=_worst(self._noise) if self._noise and to_others else None,
            baseline=_worst(to_baseline) if to_baseline else None,
            reason=reason,
            transcribed_by=next((each.model for each in heard.own.values()), None),
            examples={str(kind): example for kind, example in examples.items()},
        )

    def _group(self, log: VariantLog) -> list[VariantLog]:
        """Return the peers of which it is one. The first stands in for their reference."""
        header, peers = self._header, set(self._header.peers)
        if header.is_apart(log.label):
            return [log]
        return [
            other
            for other in self._logs
            if {log.label, other.label} <= peers
            and other.samples
            and header.baseline_of(other.label) == header.baseline_of(log.label)
        ]

    def _held_against(self, log: VariantLog) -> dict[str, list[Judged]]:
        """Return, by label, what the other peers' outputs were found to be against its own."""
        others = [other for other in self._group(log) if other is not log]
        # Older records do not name the peer, which was always the first.
        names = (log.label, None) if others and self._group(log)[0] is log else (log.label,)
        found = {other.label: self._likeness.to_others(other) for other in others}
        return {label: of[name] for label, of in found.items() for name in names if name in of}

    def _is_borne_out(self, log: VariantLog) -> bool:
        """Whether a peer agrees with it. With speech, one sentence could agree by chance."""
        agree = all if log.speaks else any
        return any(
            agree(fidelity.grade in _ALIKE for *_, fidelity in found)
            for found in self._held_against(log).values()
        )

    def _unlike_all(self, log: VariantLog) -> list[Judged]:
        """Of two healthy voices neither is the right one, unless the user has said so."""
        if not log.speaks or log.faults or self._header.settings.trusts_the_first:
            return []
        worst = {label: _worst(found) for label, found in self._held_against(log).items()}
        return [
            (NOVEL, found.worst_sentence or "", Fidelity("differs", {}, (f"unlike `{label}`",)))
            for label, found in worst.items()
            if found.grade == "differs" and not self._by_label[label].faults
        ][:1]

    def _why_alone(self, log: VariantLog) -> str:
        disputed = "it serves as the reference, and no other backend agrees with it"
        first, *others = self._group(log)
        why = disputed if others else _NOTHING_TO_COMPARE
        if first is not log:
            why = f"the audio of `{first.label}`, with which it would be compared, is broken"
        return f"{why}. --transcribe checks its words"

    def _transcripts(self, log: VariantLog) -> Transcripts:
        first = next(iter(self._group(log)), None)
        reference = {} if first is log else self._words[first.label if first else None]
        return on_shared_sentences(self._words[log.label], reference)

    def _by_themselves(self, log: VariantLog, has_no_rendering: bool) -> Iterator[Judged]:
        yield from _of_faults(log)
        for clip in self._clicks.faulty(log):
            clicks = Fidelity("differs", deviations=(clips.in_words(clip.clicks),))
            yield clip.scenario, clip.sentence, clicks
        for clip in clips.noise(log) if has_no_rendering else ():
            yield clip.scenario, clip.sentence, _broken("not speech")


def _of_faults(log: VariantLog) -> Iterator[Judged]:
    return ((f.output.scenario, f.output.sentence, _broken(f.words)) for f in log.faults)


def _broken(why: str) -> Fidelity:
    return Fidelity("broken", deviations=(why,))


def _failed_checks(log: VariantLog, durations: StockDurations) -> Iterator[Judged]:
    faulty = {fault.output.outline for fault in log.faults}
    for sample in (each for each in log.samples if each.outline not in faulty):
        share, least = durations.share(sample), durations.least_share(sample)
        if sample.flaw:
            yield sample.scenario, sample.sentence, _broken(sample.flaw)
        elif share < least:
            yield sample.scenario, sample.sentence, _broken(f"cut short to {share:.0%}")
        elif share > 1 / least:
            yield (
                sample.scenario,
                sample.sentence,
                Fidelity("differs", deviations=(f"{share:.2f} times as long",)),
            )


def _worst(judged: Iterable[Judged]) -> FidelityFigures:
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
