"""Which comparisons of two outputs count against which side. The order of the list has no say."""

import statistics
from collections.abc import Iterator, Sequence
from functools import cache

from msgspec.structs import replace

from bench._analysis import voices
from bench._analysis.grouping import VariantLog
from bench._api.output import INTACT_DB, NOISE_DB, VARIATION_DB, Fidelity, Grade
from bench._fidelity.speech import worst_grade
from bench._record.events import Clip, Noise, Score
from bench._record.record import Record
from bench._record.scenarios import NOVEL

Judged = tuple[str, str, Fidelity]
"""With the scenario and the sentence."""

_SAME_LENGTH, _SAME_DRAWN_LENGTH = 0.01, 0.05
_FURTHER, _FURTHER_DB, _USUAL_DRAW_DB = 1.3, 0.5, 5.0
"""Another voice is this much further from a voice than its own draws are from each other."""
_OFTEN_FAULTY = 0.25


class Likeness:
    def __init__(self, record: Record, logs: Sequence[VariantLog]) -> None:
        self._logs = {log.label: log for log in logs}
        self._sentences = record.header.sentences
        self._trusts_the_first = record.header.settings.trusts_the_first
        self._reference = [clip for clip in record.all(Clip) if clip.variant is None]
        self._reference_draws = _draws_db(event.fidelity for event in record.all(Noise))
        self._to_others: dict[str, dict[str | None, list[Judged]]] = {}
        self._varies = cache(lambda label: voices.varies(self._logs[label]))

    def to_itself(self, log: VariantLog) -> list[Judged]:
        scores = _sound([s for s in log.scores if s.against == "itself"], log)
        if not self._varies(log.label):
            return list(map(judged, scores))
        faults = self._recurring(scores)
        return [judged(s if s in faults else _as(s, "matches")) for s in scores]

    def to_others(self, log: VariantLog) -> dict[str | None, list[Judged]]:
        """By peer, or under None for the reference."""
        if log.label not in self._to_others:
            peers = dict.fromkeys(s.peer for s in log.scores if s.against == "reference")
            found = {peer: self._judged(log, self._logs.get(peer or "")) for peer in peers}
            self._to_others[log.label] = {peer: each for peer, each in found.items() if each}
        return self._to_others[log.label]

    def _judged(self, log: VariantLog, peer: VariantLog | None) -> list[Judged]:
        found = list(map(judged, self._to(log, peer)))
        is_alike = found and all(each.grade in ("matches", "close") for *_, each in found)
        return [*found, *self._of_odd_length(log, peer)] if peer and is_alike else found

    def _of_odd_length(self, log: VariantLog, peer: VariantLog) -> Iterator[Judged]:
        """One draw's spectra say little of a voice that varies. Its length still tells."""
        if self._is_later(log, peer) and (self._varies(log.label) or self._varies(peer.label)):
            odd = voices.odd_lengths(voices.durations_of(log), voices.durations_of(peer))
            for name in sorted(odd.keys() - _faulty(log, peer), key=odd.__getitem__)[:1]:
                grade: Grade = "broken" if odd[name] < 1 and self._trusts_the_first else "differs"
                words = f"a sentence has {odd[name]:.0%} of its length in `{peer.label}`"
                yield NOVEL, name, Fidelity(grade, {"length_ratio": odd[name]}, (words,))

    def _to(self, log: VariantLog, peer: VariantLog | None) -> list[Score]:
        scores = self._read(log, peer)
        if not (peer and log.speaks and peer.speaks):  # Only the order tells two tones apart.
            return scores if not peer or self._is_later(log, peer) else []
        if len(peer.faults) >= _OFTEN_FAULTY * len(peer.outputs):
            return []
        own, theirs = self._losses(log, peer), self._losses(peer, log)
        if theirs - own or (peer.faults and not self._is_held_to(log, peer)):  # It is no standard.
            return [s for s in scores if s.fidelity.grade in ("matches", "close")]
        lost = own - theirs
        if not self._is_later(log, peer):  # Only its losses were scored.
            return [score for score in scores if score.sentence in lost]
        less, more = self._lacking(log, peer), self._lacking(peer, log)

        def unlike(score: Score) -> Score:
            if (score.sentence in less) != (score.sentence in more):
                amount = "less" if score.sentence in less else "more"
                return _as(score, "differs", f"{amount} speech than `{peer.label}`")
            if score.fidelity.grade != "broken":
                return score
            pace = self._pace(log, peer)
            return _as(score, "differs", *(pace or ["another voice or rendering"]))

        return [score if score.sentence in lost else unlike(score) for score in scores]

    def _read(self, log: VariantLog, peer: VariantLog | None) -> list[Score]:
        """Return its scores, with what is stable in place of what one draw happened to show."""
        label = peer.label if peer else None
        scores = [s for s in log.scores if (s.against, s.peer) == ("reference", label)]
        scores = _sound(scores, log, peer) if peer else scores
        other_varies = self._varies(peer.label) if peer else bool(self._reference_draws)
        if not (scores and log.outputs and (other_varies or self._varies(log.label))):
            pace = self._pace(log, peer) if peer else []
            return [
                _as(s, "differs", *pace, *s.fidelity.deviations)
                if pace and s.fidelity.grade == "differs"
                else s
                for s in scores
            ]
        found = list(self._stable(log, peer, scores))
        if other_varies != self._varies(log.label):
            found.append(("close", "only one of the two varies from call to call"))
        grade, faults = worst_grade(found), self._recurring(scores)
        return [s if s in faults else _as(s, grade, *(text for _, text in found)) for s in scores]

    def _recurring(self, scores: Sequence[Score]) -> list[Score]:
        found = [(score.sentence, score.fidelity) for score in scores]
        is_real = voices.is_really_broken(found, self._sentences)
        return [score for score in scores if is_real and score.fidelity.grade == "broken"]

    def _stable(
        self, log: VariantLog, peer: VariantLog | None, scores: Sequence[Score]
    ) -> Iterator[tuple[Grade, str]]:
        yield from (("differs", text) for text in self._pace(log, peer))
        sides = [_own_draws_db(log), _own_draws_db(peer) if peer else self._reference_draws]
        draws_db = min(map(statistics.median, filter(None, sides)), default=_USUAL_DRAW_DB)
        distances = [db for s in scores if (db := s.fidelity.measures.get("spectral_distance_db"))]
        if distances and (db := statistics.median(distances)) > _FURTHER * draws_db + _FURTHER_DB:
            yield "differs", f"spectrum off by {db:.1f} dB"
        clips = (log.clips, peer.clips if peer else self._reference)
        own, other = ([(clip.sentence, clip.level_db) for clip in side] for side in clips)
        if gain_db := voices.gain_db(own, other):
            yield "close", f"gain {gain_db:+.1f} dB"

    def _pace(self, log: VariantLog, peer: VariantLog | None) -> list[str]:
        if peer:
            own, other = voices.durations_of(log), voices.durations_of(peer)
        else:
            sides = (log.clips, self._reference)
            own, other = ([(clip.sentence, clip.seconds) for clip in side] for side in sides)
        duration = voices.duration_ratio(own, other)
        other_cause = "leaves words out" if duration < 1 else "adds words"
        return [] if duration == 1 else [f"{voices.in_words(duration)} or {other_cause}"]

    def _losses(self, log: VariantLog, peer: VariantLog) -> set[str]:
        """Return where its speech is drowned or has a gap. Less speech alone blames neither side.

        One may have dropped a word, or the other added one.
        """
        lacking = self._lacking(log, peer)
        lengths = [found.measures.get("length_ratio") or 0 for found in lacking.values()]
        varies = self._varies(log.label) or self._varies(peer.label)
        slack = _SAME_DRAWN_LENGTH if varies else _SAME_LENGTH
        if self._is_held_to(log, peer) or abs(statistics.median(lengths or [0]) - 1) < slack:
            return set(lacking)
        return {name for name, found in lacking.items() if NOISE_DB in found.measures}

    def _lacking(self, log: VariantLog, peer: VariantLog) -> dict[str, Fidelity]:
        """Return the sentences in which it lacks speech that the peer has, in the same voice."""
        scores = [s for s in self._read(log, peer) if s.fidelity.grade == "broken"]
        most_db = voices.SAME_RENDERING_DB
        if self._varies(log.label) or self._varies(peer.label):
            draws = _own_draws_db(log) + _own_draws_db(peer)
            is_same_pace = not self._pace(log, peer)
            most_db = statistics.median(draws or [_USUAL_DRAW_DB]) if is_same_pace else 0
        intact = ((s, s.fidelity.measures.get(INTACT_DB)) for s in scores)
        return {s.sentence: s.fidelity for s, db in intact if db is not None and db <= most_db}

    def _is_held_to(self, log: VariantLog, peer: VariantLog) -> bool:
        return self._trusts_the_first and self._is_later(log, peer)

    def _is_later(self, log: VariantLog, peer: VariantLog) -> bool:
        labels = list(self._logs)
        return labels.index(log.label) > labels.index(peer.label)


def judged(score: Score) -> Judged:
    return score.scenario, score.sentence, score.fidelity


def _as(score: Score, grade: Grade, *deviations: str) -> Score:
    return replace(score, fidelity=Fidelity(grade, score.fidelity.measures, deviations))


def _sound(scores: Sequence[Score], *logs: VariantLog) -> list[Score]:
    """An output that is faulty on its own is counted as that, and is no standard for another."""
    faulty = _faulty(*logs)
    return [score for score in scores if score.sentence not in faulty]


def _faulty(*logs: VariantLog) -> set[str]:
    return {fault.output.sentence for log in logs for fault in log.faults}


def _own_draws_db(log: VariantLog) -> list[float]:
    return _draws_db(score.fidelity for score in log.scores if score.against == "itself")


def _draws_db(found: Iterator[Fidelity]) -> list[float]:
    return [db for fidelity in found if (db := fidelity.measures.get(VARIATION_DB))]
