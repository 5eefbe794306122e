"""Holds one sentence's outputs against the reference's rendering, and against each other."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Literal

from bench._api.cache import file_sha256
from bench._api.output import GRADES, INTACT_DB, Fidelity
from bench._record.events import Noise, Score
from bench._record.scenarios import NOVEL
from bench._runner.measure.ledger import Ledger
from bench._runner.measure.scorers import ScorerClient
from bench._runner.measure.spool import Outputs
from bench._runner.observer import Observer
from bench._runner.prepare.reference import Rendering

_MOST_IF_UNLIKE = 6
"""Of a voice that varies or differs, more sentences than this would show nothing more."""
_Key = tuple[str, str]
_Against = Literal["reference", "baseline", "itself"]


class Comparing:
    def __init__(
        self,
        sentence: str,
        outputs: Outputs,
        ledger: Ledger,
        scorers: ScorerClient,
        observer: Observer,
    ) -> None:
        self.severity: dict[Path, tuple[int, float]] = {}
        """By output, so that the worst of a variant's is the one that is saved."""
        self._sentence = sentence
        self._outputs = outputs
        self._ledger = ledger
        self._scorers = scorers
        self._observer = observer
        self._header = header = ledger.writer.header
        self._is_chosen = sentence in header.plan.scored
        self._content = {path: file_sha256(path) for path in outputs.values()}
        self._sound: dict[str, list[_Key]] = defaultdict(list)
        """By label, the outputs that are not empty or silent."""
        for key in outputs:
            if not ((sample := ledger.samples.get((*key, sentence))) and sample.flaw):
                self._sound[key[0]].append(key)
        self._known: dict[object, Fidelity] = {}

    def against_themselves(self) -> None:
        """Hold each further rendering by a backend that takes text against its first."""
        for variant in (v for v in self._header.variants if v.takes_text):
            label, keys = variant.label, self._sound[variant.label]
            if not keys or (label in self._ledger.varying and not self._is_chosen):
                continue
            first, *further = (self._outputs[key] for key in keys)
            # Repeats that agree with each other and not with the first come from another path.
            is_one_path = further[1:] and len({self._content[path] for path in further}) == 1
            grade = self._scorers.grade if is_one_path else self._scorers.grade_again
            for key in keys[1:]:
                self._score(key, "itself", first, grade=grade)

    def against_reference(self, rendering: Rendering) -> None:
        reference, noise = rendering.reference, rendering.noise
        grade = self._scorers.grade_again if rendering.may_vary else self._scorers.grade
        is_due = self._sentence not in self._ledger.noise_measured
        if is_due and noise and (floor := self._grade(grade, noise, reference)):
            self._ledger.emit(Noise(sentence=self._sentence, fidelity=floor))
        for key in self._outputs:
            if key[0] not in self._header.peers and not self._header.is_apart(key[0]):
                if self._outputs[key] != reference:
                    self._score(key, "reference", reference, noise)
                elif noise:  # Against itself, it could not fail.
                    self._score(key, "reference", noise)

    def standing_in(self, label: str) -> Rendering | None:
        """Return a variant's outputs as the reference's, unless they are flawed or disagree."""
        own = [path for (owner, _), path in self._outputs.items() if owner == label]
        if not own or len(self._sound[label]) < len(own):
            return None
        grades = (self._grade(self._scorers.grade, again, own[0]) for again in own[1:2])
        is_sound = all(found and found.grade == "matches" for found in grades)
        return Rendering(own[0], next(iter(own[1:]), None)) if is_sound else None

    def against_first_peers(self) -> list[Path]:
        """Return the outputs that stood in for a reference.

        Nothing is rendered beforehand: a backend with a cache would remember the sentence.
        """
        groups = defaultdict(list)
        for label in self._header.peers:
            if self._sound[label]:
                groups[self._header.baseline_of(label)].append(self._sound[label])
        for (first, *again), *others in groups.values():
            noise = self._outputs[again[-1]] if again else None
            for key, *_ in others:
                if self._is_wanted(key[0], first[0]):
                    self._both_ways(key, first, noise)
        return [self._outputs[first] for (first, *_), *_ in groups.values()]

    def against_baselines(self) -> Fidelity | None:
        """Return the gravest disagreement that the grades so far do not explain, if any."""
        surprises, header, grades = [], self._header, self._ledger.grades
        for label, scenario in self._outputs:
            baseline = header.baseline_of(label)
            first = next((key for key in self._outputs if key[0] == baseline), None)
            if self._is_chosen:
                is_alike = header.is_forced(label) == header.is_forced(baseline)
                is_wanted = scenario == NOVEL and first == (baseline, NOVEL) and is_alike
                is_wanted &= not {label, baseline} <= {*header.peers}
            else:
                is_wanted = label not in header.peers and not self._are_unlike(label, baseline)
            is_apart = header.is_apart(label) or header.is_apart(baseline)
            if first is None or first == (label, scenario) or not is_wanted or is_apart:
                continue
            found = self._score((label, scenario), "baseline", self._outputs[first])
            expected = max(GRADES.index(grades[label]), GRADES.index(grades[baseline]))
            if found and GRADES.index(found.grade) > expected:
                surprises.append(found)
        return max(surprises, key=lambda found: found.severity, default=None)

    def _both_ways(self, key: _Key, first: _Key, noise: Path | None) -> None:
        """It may be the first that lacks speech, as before a fix."""
        found = self._score(key, "reference", self._outputs[first], noise, peer=first[0])
        is_loss = found and round(found.measures.get(INTACT_DB, 1) or 0) == 0
        if found and found.grade in ("differs", "broken") and not is_loss:
            back = self._grade(self._scorers.grade, self._outputs[first], self._outputs[key])
            if back and INTACT_DB in back.measures:
                self._score(first, "reference", self._outputs[key], peer=key[0])

    def _is_wanted(self, label: str, first: str) -> bool:
        has_enough = len(self._ledger.compared[label]) >= _MOST_IF_UNLIKE
        return self._is_chosen or not (has_enough and self._are_unlike(label, first))

    def _are_unlike(self, label: str, other: str) -> bool:
        grades = {self._ledger.grades[label], self._ledger.grades[other]}
        return bool(self._ledger.varying & {None, label, other}) or "differs" in grades

    def _score(
        self,
        key: _Key,
        against: _Against,
        other: Path,
        noise: Path | None = None,
        *,
        peer: str | None = None,
        grade: Callable[[Path, Path], Fidelity] | None = None,
    ) -> Fidelity | None:
        (label, scenario), output = key, self._outputs[key]
        if (*key, self._sentence, f"peer {peer}" if peer else against) in self._ledger.scored:
            return None
        is_equal = self._content[output] == self._content.get(other)
        if is_equal and (against == "itself" or not self._is_chosen):
            found: Fidelity | None = Fidelity("matches")
        else:
            found = self._grade(grade or self._scorers.grade, output, other, *filter(None, [noise]))
        if found:
            if against != "baseline":
                self.severity[output] = max(found.severity, self.severity.get(output, (0, -1)))
            where = partial(Score, variant=label, scenario=scenario, sentence=self._sentence)
            self._ledger.emit(where(against=against, fidelity=found, peer=peer))
        return found

    def _grade(self, grade: Callable[..., Fidelity], *paths: Path) -> Fidelity | None:
        """Outputs are often equal to the bit, and are then graded once."""
        key = (grade, *(self._content.get(path, path) for path in paths))
        try:
            if key not in self._known:
                self._known[key] = grade(*paths)
        except Exception as error:  # A scorer must not cost the run its timings.
            self._observer.say(f"Scoring failed: {error}")
        return self._known.get(key)
