"""Scores kept outputs between rounds, when no worker is alive."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal

from msgspec.structs import replace

from bench._api.cache import file_sha256
from bench._api.output import GRADES, Fidelity, Output
from bench._fidelity.clip import describe
from bench._fidelity.waveform import write_wav
from bench._plan.turns import Request, Turn
from bench._record.events import Clip, Noise, NoReadings, Readings, Sample, Score
from bench._record.file_names import audio_name
from bench._record.scenarios import FIRST, NOVEL, REPEAT, REVISIT, WARM_UP
from bench._runner.measure.context import RunContext
from bench._runner.measure.ledger import Ledger
from bench._runner.measure.measured_process import MeasuredProcess
from bench._runner.measure.scorers import ScorerClient
from bench._runner.measure.spool import TIMED, Outputs, Spool, Variations, whole
from bench._runner.observer import Observer
from bench._runner.prepare.reference import References, Rendering
from bench._runner.process.faults import WorkerFault
from bench._worker.output_files import load_output, save_output

_MOST_FURTHER_REFERENCES = 5
"""For doubts that are less than `broken`. Each starts the reference's worker."""
_Against = Literal["reference", "baseline"]


class Scoring:
    def __init__(
        self,
        context: RunContext,
        references: References,
        ledger: Ledger,
        spool: Path,
        audio_folders: Sequence[Path],
    ) -> None:
        self._context, self._observer = context, context.observer
        self._references = references
        self._ledger = ledger
        self._header = ledger.writer.header
        self._spool = Spool(self._header, spool)
        self._audio_folders = audio_folders
        self.variations = Variations(self._header, references, self._spool)

    def keep(self, label: str, sample: Sample, output: Output) -> None:
        """A cache, a seen shape and a restart are paths of their own, and each can be wrong."""
        self.variations.keep(label, sample, output)
        scenario, sentence = sample.scenario, sample.sentence
        is_wanted = sentence in self._spool.kept and scenario in (*TIMED, FIRST, WARM_UP)
        is_done = sample.visit or (label, scenario, sentence) in self._ledger.described
        if is_wanted and not is_done and not self._header.is_forced(label):
            with whole(self._spool.path(label, scenario, sentence)) as path:
                save_output(output, path)

    def render_references(self, turns: Iterable[Turn]) -> None:
        """Render those that the turns need and the preparation left for later."""
        asked = dict.fromkeys(request.sentence for turn in turns for request in turn)
        due = [name for name in asked if name in self._spool.chosen - self._references.keys()]
        self._render([] if self._references.stand_in else due)

    def still_to_force(self, label: str, turns: Iterable[Turn]) -> list[Request]:
        """A sampled model's timed output is one draw of many, so it is scored on a forced one.

        That follows the process's turns, so one for each sentence covers its repeats too.
        """
        return [
            request
            for request in itertools.chain.from_iterable(turns)
            if self._header.is_forced(label)
            and request.scenario not in (REPEAT, REVISIT)
            and request.sentence in self._references
            and (label, request.scenario, request.sentence, "reference") not in self._ledger.scored
            and not self._spool.path(label, request.scenario, request.sentence).exists()
        ]

    def force(self, process: MeasuredProcess, turns: Iterable[Turn]) -> None:
        for request in self.still_to_force(process.label, turns):
            teacher = load_output(self._references[request.sentence].reference).steps
            assert teacher is not None
            with whole(self._spool.path(process.label, request.scenario, request.sentence)) as path:
                process.follow(request.sentence, teacher, path)

    def score(self, turns: Iterable[Turn]) -> None:
        asked = dict.fromkeys(request.sentence for turn in turns for request in turn)
        # The chosen sentences go first: they show what to expect of the others.
        ordered = sorted(asked, key=lambda name: name not in self._spool.chosen)
        with ScorerClient(self._context) as scorers:
            for sentence in (*self._header.plan.reserved, *ordered):
                if sentence in self._spool.kept and (outputs := self._spool.outputs(sentence)):
                    self._context.show("grading the audio")
                    clips = self._describe(sentence, outputs)
                    if sentence in asked:
                        self._compare(sentence, outputs, clips, scorers)
                    for path in outputs.values():
                        path.unlink()

    def _compare(
        self, sentence: str, outputs: Outputs, clips: Sequence[Clip], scorers: ScorerClient
    ) -> None:
        self.variations.measure(sentence, {path: label for (label, _), path in outputs.items()})
        comparing = _Comparing(
            sentence, outputs, self._ledger, scorers, self.variations, self._observer
        )
        stand_ins = comparing.against_first_peers()
        surprise = comparing.against_baselines()
        has_click = any(c.clicks and c.variant not in self._header.peers for c in clips)
        if (surprise or has_click) and sentence not in self._spool.chosen:
            self._add_reference(sentence, is_grave=bool(surprise and surprise.grade == "broken"))
        rendering = self._rendering(sentence, comparing)
        reference = rendering.reference if rendering else None
        if rendering:
            comparing.against_reference(rendering)
            self._describe_one(None, NOVEL, sentence, rendering.reference)
        if sentence in self._spool.chosen:
            self._by_plugins(sentence, outputs, reference, scorers)
        if sentence in self._spool.chosen or any(grade for grade, _ in comparing.severity.values()):
            self._save(sentence, None, reference, *stand_ins)
            for label in dict.fromkeys(label for label, _ in outputs):
                own = (path for (owner, _), path in outputs.items() if owner == label)
                worst = max(own, key=lambda path: comparing.severity.get(path, (0, -1)))
                self._save(sentence, label, worst)
        self.variations.forget(sentence)

    def _rendering(self, sentence: str, comparing: "_Comparing") -> Rendering | None:
        stand_in = self._references.stand_in
        if stand_in and sentence in self._spool.chosen - self._references.keys():
            if own := comparing.standing_in(stand_in):
                return own
            self._render([sentence])
        return self._references.get(sentence)

    def _add_reference(self, sentence: str, *, is_grave: bool) -> None:
        """Two outputs that disagree do not show which is wrong."""
        added = len(self._references.keys() - self._spool.chosen)
        if sentence not in self._references and (is_grave or added < _MOST_FURTHER_REFERENCES):
            self._render([sentence])

    def _render(self, sentences: Sequence[str]) -> None:
        if sentences:
            self._context.show("rendering the reference")
        try:
            self._references.add(self._context.utterances[name] for name in sentences)
        except WorkerFault as fault:
            self._observer.say(f"Scoring failed: the reference was not rendered. {fault}")

    def _describe(self, sentence: str, outputs: Outputs) -> list[Clip]:
        found = (self._describe_one(*key, sentence, path) for key, path in outputs.items())
        return list(filter(None, found))

    def _describe_one(
        self, label: str | None, scenario: str, sentence: str, path: Path
    ) -> Clip | None:
        if (label, scenario, sentence) in self._ledger.described or self._header.sampled:
            return None
        sample = self._ledger.samples.get((label or "", scenario, sentence))
        lengths = [chunk.length or 0 for chunk in sample.arrivals] if sample else []
        text = self._context.utterances[sentence].sentence.text
        clip = describe(load_output(path), sentence, text, list(itertools.accumulate(lengths[:-1])))
        if clip:
            self._ledger.emit(clip := replace(clip, variant=label, scenario=scenario))
        return clip

    def _by_plugins(
        self, sentence: str, outputs: Outputs, reference: Path | None, scorers: ScorerClient
    ) -> None:
        text = self._context.utterances[sentence].sentence.text
        novel = {label: path for (label, scenario), path in outputs.items() if scenario == NOVEL}
        for label, spec in itertools.product(novel, self._context.setup.instruments.scorers):
            if (label, NOVEL, sentence, f"scorer {spec.name}") in self._ledger.scored:
                continue
            try:
                values = scorers.score(spec, text, novel[label], reference)
            except WorkerFault as fault:
                keys = tuple(measure.key for measure in spec.measures)
                reason = self._context.scrubber.log(str(fault))
                self._ledger.emit(NoReadings(variant=label, keys=keys, reason=reason))
            else:
                self._ledger.emit(
                    Readings(variant=label, sentence=sentence, scorer=spec.name, values=values)
                )

    def _save(self, sentence: str, label: str | None, *candidates: Path | None) -> None:
        """Save the first of the candidates that there is."""
        if not self._audio_folders or not (path := next(filter(None, candidates), None)):
            return
        if (output := load_output(path)).kind != "audio":
            self._observer.say(
                "The model makes tokens, so there is no audio to save or transcribe."
            )
            self._audio_folders = ()
        for folder in self._audio_folders:
            folder.mkdir(parents=True, exist_ok=True)
            write_wav(output, folder / audio_name(self._header, sentence, label))


class _Comparing:
    """Holds one sentence's outputs against the reference's rendering, and against each other."""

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
        samples = {path: ledger.samples.get((*key, sentence)) for key, path in outputs.items()}
        self._flawed = {path for path, sample in samples.items() if sample and sample.flaw}
        self._known: dict[object, Fidelity] = {}

    def against_reference(self, rendering: Rendering) -> None:
        reference, noise = rendering.reference, rendering.noise
        is_due = self._sentence not in self._ledger.noise_measured
        if is_due and noise and (floor := self._grade(noise, reference, None)):
            self._ledger.emit(Noise(sentence=self._sentence, fidelity=floor))
        for key in self._outputs:
            if key[0] not in self._header.peers:
                if self._outputs[key] != reference:
                    self._score(key, "reference", reference, noise)
                elif noise:  # Against itself, it could not fail.
                    self._score(key, "reference", noise, None)

    def standing_in(self, label: str) -> Rendering | None:
        """Return a variant's outputs as the reference's, unless they are flawed or disagree."""
        own = [path for (owner, _), path in self._outputs.items() if owner == label]
        if not own or self._flawed.intersection(own):
            return None
        grades = (self._grade(again, own[0], None) for again in own[1:2])
        is_sound = all(found and found.grade == "matches" for found in grades)
        return Rendering(own[0], next(iter(own[1:]), None)) if is_sound else None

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
            if untimed and not again and outputs[first] not in self._flawed:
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
        if other in self._flawed and label in self._header.peers:  # It is no standard.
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
