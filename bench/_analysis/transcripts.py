"""A variant's word errors beside its reference's."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from bench._record.events import Words
from bench._record.record import Record

# The transcriber errs too, on about one word in a hundred. All limits are above the reference's.
_OTHER_WORDS_IN_A_SENTENCE = 0.3
_OTHER_WORDS_IN_ALL = 0.1
_FEWEST_OTHER_WORDS = 3
_LOST_IN_ALL = 0.02
_FEWEST_LOST = 2
UNINTELLIGIBLE = 0.5


@dataclass(frozen=True)
class Transcripts:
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
        return bool(self.words) and (self.reference_rate or 0) < UNINTELLIGIBLE

    def changes(self) -> Iterator[tuple[str, str]]:
        """Yield those that the reference does not have."""
        for sentence, own in self.own.items():
            shared = self.reference[sentence].changes if self.reference else ()
            yield from (change for change in own.changes if change not in shared)

    def faults(self, *, is_apart: bool) -> Iterator[tuple[str, str]]:
        """Yield each with the sentence that shows it best.

        A robotic voice is often misheard. Between engines that is a figure, and no fault.
        """
        if not self.can_judge:
            return
        errors, lost = (self._excess(name) for name in ("errors", "lost"))
        for sentence, own in self.own.items():
            if lost[sentence] >= _FEWEST_LOST:
                yield sentence, f"{own.lost} of {own.words} words lost"
            elif not is_apart and errors[sentence] >= max(
                _FEWEST_OTHER_WORDS, _OTHER_WORDS_IN_A_SENTENCE * own.words
            ):
                yield sentence, f"{min(own.errors, own.words)} of {own.words} words wrong"
        most_wrong = UNINTELLIGIBLE if is_apart else _OTHER_WORDS_IN_ALL
        for excess, fewest, share, what in (
            (lost, _FEWEST_LOST, _LOST_IN_ALL, "lost"),
            (errors, _FEWEST_OTHER_WORDS, most_wrong, "wrong"),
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


def words_by_variant(record: Record) -> dict[str | None, dict[str, Words]]:
    """Return the words of the model that was used last, by label and sentence."""
    events, found = record.all(Words), defaultdict[str | None, dict[str, Words]](dict)
    for event in events:
        if event.model == events[-1].model:
            found[event.variant][event.sentence] = event
    return found


def on_shared_sentences(own: dict[str, Words], reference: dict[str, Words]) -> Transcripts:
    shared = [sentence for sentence in own if sentence in reference]
    if not shared:
        return Transcripts(own, {})
    return Transcripts({s: own[s] for s in shared}, {s: reference[s] for s in shared})


def _rate(transcripts: dict[str, Words]) -> float | None:
    words = sum(each.words for each in transcripts.values())
    return sum(each.errors for each in transcripts.values()) / words if words else None
