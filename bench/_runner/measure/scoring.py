"""Scores kept outputs between rounds, when no worker is alive."""

import itertools
from collections.abc import Iterable, Sequence
from pathlib import Path

from msgspec.structs import replace

from bench._api.output import Output
from bench._api.specs import ScorerSpec
from bench._fidelity.clip import describe
from bench._fidelity.waveform import write_wav
from bench._plan.turns import Request, Turn
from bench._record.events import Clip, NoReadings, Readings, Sample
from bench._record.file_names import audio_name
from bench._record.scenarios import AGAIN, NOVEL, REPEAT, REVISIT
from bench._runner.measure.comparing import Comparing
from bench._runner.measure.context import RunContext
from bench._runner.measure.ledger import Ledger
from bench._runner.measure.measured_process import MeasuredProcess
from bench._runner.measure.scorers import ScorerClient
from bench._runner.measure.spool import KEPT, Outputs, Spool, whole
from bench._runner.prepare.reference import References, Rendering
from bench._runner.process.faults import WorkerFault
from bench._worker.output_files import load_output, save_output

_MOST_FURTHER_REFERENCES = 5
"""For doubts that are less than `broken`. Each starts the reference's worker."""
_MOST_RATED = 16
"""Sentences of which a scorer predicts the quality. The others score only the chosen ones."""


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

    def keep(self, label: str, sample: Sample, output: Output) -> None:
        """A cache, a seen shape and a restart are paths of their own, and each can be wrong."""
        scenario, sentence = sample.scenario, sample.sentence
        is_wanted = sentence in self._spool.kept and scenario in KEPT
        is_done = sample.visit or (label, scenario, sentence) in self._ledger.described
        if is_wanted and not is_done and not self._header.is_forced(label):
            with whole(self._spool.path(label, scenario, sentence)) as path:
                save_output(output, path)

    def speak_again(self, process: MeasuredProcess) -> None:
        """Where no scenario repeats a sentence, one more request shows whether a voice varies.

        Call this once the process's timing is over. A service may charge, so it is not asked.
        """
        label, ready, header = process.label, process.ready, self._header
        is_compared = self._references or (label in header.peers and header.peers[1:])
        if is_compared and ready.variant.takes_text and ready.host.is_started_by_run:
            for sentence in (name for name in header.plan.scored if name in process.history):
                if [owner for owner, _ in self._spool.outputs(sentence)].count(label) == 1:
                    process.attempt(AGAIN, sentence)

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
        comparing = Comparing(sentence, outputs, self._ledger, scorers, self._observer)
        comparing.against_themselves()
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
        self._by_plugins(sentence, outputs, reference, scorers)
        if sentence in self._spool.chosen or any(grade for grade, _ in comparing.severity.values()):
            self._save(sentence, None, reference, *stand_ins)
            for label in dict.fromkeys(label for label, _ in outputs):
                own = (path for (owner, _), path in outputs.items() if owner == label)
                worst = max(own, key=lambda path: comparing.severity.get(path, (0, -1)))
                self._save(sentence, label, worst)

    def _rendering(self, sentence: str, comparing: Comparing) -> Rendering | None:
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
        due = [
            spec for spec in self._context.setup.instruments.scorers if self._is_due(spec, sentence)
        ]
        for label, spec in itertools.product(novel, due):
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

    def _is_due(self, spec: ScorerSpec, sentence: str) -> bool:
        rated = {name for *_, name, by in self._ledger.scored if by == f"scorer {spec.name}"}
        has_room = any(measure.tolerance for measure in spec.measures) and len(rated) < _MOST_RATED
        return sentence in self._spool.chosen or has_room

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
