"""Holds one sentence's outputs against the reference's rendering, and against each other."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from bench._api.cache import file_sha256
from bench._api.output import GRADES, Fidelity
from bench._record.events import Noise, Score
from bench._record.scenarios import NOVEL
from bench._runner.measure.ledger import Ledger
from bench._runner.measure.scorers import ScorerClient
from bench._runner.measure.spool import Outputs
from bench._runner.measure.variations import Variations
from bench._runner.observer import Observer
from bench._runner.prepare.reference import Rendering

_Against = Literal["reference", "baseline"]


class Comparing:
    def __init__(
        self,
        sentence: str,
        outputs: Outputs,
        ledger: Ledger,
        scorers: ScorerClient,
        variations: Variations,
        observer: Observer,
    ) -> None:
        self.severity: dict[Path, tuple[int, float]] = {}
        """By output, so that the worst of a variant's is the one that is saved."""
        self._sentence = sentence
        self._outputs = outputs
        self._ledger = ledger
        self._scorers = scorers
        self._variations = variations
        self._observer = observer
        self._header = header = ledger.writer.header
        self._is_chosen = sentence in header.plan.scored
        self._content = {path: file_sha256(path) for path in outputs.values()}
        self._known: dict[object, Fidelity] = {}

    def against_reference(self, rendering: Rendering) -> None:
        reference, noise = rendering.reference, rendering.noise
        if self._sentence not in self._ledger.noise_measured and (
            floor := self._grade(noise, reference, None)
        ):
            self._ledger.emit(Noise(sentence=self._sentence, fidelity=floor))
        for key in self._outputs:
            if key[0] not in self._header.peers:
                self._score(key, "reference", reference, noise)

    def against_first_peers(self) -> list[Path]:
        """Return the outputs that stood in for a reference.

        Nothing is rendered beforehand: a backend with a cache would remember the sentence.
        """
        outputs, firsts = self._outputs, []
        for first, *others in self._peer_groups():
            again = [outputs[key] for key in others if key[0] == first[0]]
            for key in others:
                noise = outputs[key] if key[0] == first[0] else next(reversed(again), None)
                self._score(key, "reference", outputs[first], noise)
            untimed = self._variations.renderings(first[0], self._sentence)[1:]
            if untimed and not again:
                self._score(first, "reference", untimed[0], outputs[first])
            firsts.append(outputs[first])
        return firsts

    def against_baselines(self) -> Fidelity | None:
        """Return the gravest disagreement that the grades so far do not explain, if any."""
        surprises, header, grades = [], self._header, self._ledger.grades
        for label, scenario in self._outputs:
            baseline = header.baseline_of(label)
            first = next((key for key in self._outputs if key[0] == baseline), None)
            if self._is_chosen:
                is_alike = header.is_forced(label) == header.is_forced(baseline)
                is_wanted = scenario == NOVEL and first == (baseline, NOVEL) and is_alike
            else:
                is_wanted = label not in header.peers
            if first is None or first == (label, scenario) or not is_wanted:
                continue
            found = self._score((label, scenario), "baseline", self._outputs[first], None)
            expected = max(GRADES.index(grades[label]), GRADES.index(grades[baseline]))
            if found and GRADES.index(found.grade) > expected:
                surprises.append(found)
        return max(surprises, key=lambda found: found.severity, default=None)

    def _peer_groups(self) -> Iterable[list[tuple[str, str]]]:
        groups = defaultdict(list)
        for key in self._outputs:
            if key[0] in self._header.peers:
                groups[self._header.baseline_of(key[0])].append(key)
        return groups.values()

    def _score(
        self, key: tuple[str, str], against: _Against, other: Path, noise: Path | None
    ) -> Fidelity | None:
        (label, scenario), output = key, self._outputs[key]
        if (*key, self._sentence, against) in self._ledger.scored:
            return None
        if not self._is_chosen and self._content[output] == self._content.get(other):
            found: Fidelity | None = Fidelity("matches")
        else:
            found = self._grade(output, other, noise, is_coarse=self._lacks_margins(label, against))
        if found:
            if against == "reference":
                self.severity[output] = found.severity
            self._ledger.emit(
                Score(
                    variant=label,
                    scenario=scenario,
                    sentence=self._sentence,
                    against=against,
                    fidelity=found,
                )
            )
        return found

    def _lacks_margins(self, label: str, against: _Against) -> bool:
        """Only the chosen sentences have the renderings that show how far two may be apart."""
        is_of_baseline = against == "baseline" or label in self._header.peers
        labels = {label, self._header.baseline_of(label)} if is_of_baseline else {label}
        return not self._is_chosen and any(
            each in self._ledger.varying or self._ledger.grades[each] == "differs"
            for each in labels
        )

    def _grade(
        self, output: Path, other: Path, noise: Path | None, *, is_coarse: bool = False
    ) -> Fidelity | None:
        """Outputs are often equal to the bit, and are then graded once."""
        varying = self._variations.by_path
        key = (
            *(self._content.get(path, path) for path in (output, other, noise) if path),
            *(id(varying.get(path)) for path in (output, other)),
            is_coarse,
        )
        try:
            if key not in self._known:
                self._known[key] = self._scorers.grade(
                    output, other, noise, varying, is_coarse=is_coarse
                )
        except Exception as error:  # A scorer must not cost the run its timings.
            self._observer.say(f"Scoring failed: {error}")
        return self._known.get(key)
