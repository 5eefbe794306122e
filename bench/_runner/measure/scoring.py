"""Scores kept outputs between rounds, when no worker is alive."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Literal

from bench._api.output import Fidelity, Output
from bench._fidelity.audio_files import write_wav
from bench._record.events import Noise, NoReadings, Readings, Sample, Score
from bench._record.file_names import audio_name
from bench._record.scenarios import NOVEL, REPEAT, REVISIT
from bench._runner.measure.context import RunContext
from bench._runner.measure.ledger import Ledger
from bench._runner.measure.measured_process import MeasuredProcess
from bench._runner.measure.scorers import ScorerClient
from bench._runner.observer import Observer
from bench._runner.prepare.reference import Rendering
from bench._runner.process.faults import WorkerFault
from bench._worker.output_files import load_output, save_output


class Scoring:
    """Outputs wait on disk, so that those of an interrupted round are scored on resuming."""

    def __init__(
        self,
        context: RunContext,
        references: Mapping[str, Rendering],
        ledger: Ledger,
        observer: Observer,
        *,
        spool: Path,
    ) -> None:
        self._context = context
        self._references = references
        self._ledger = ledger
        self._observer = observer
        self._header = ledger.writer.header
        self._scorers = ScorerClient(context)
        self._chosen = set(self._header.plan.scored)
        # Backends that bring their own model are graded against one another, unless told not to.
        self._taking_text = [
            variant.label for variant in self._header.variants if variant.takes_text
        ]
        self._peers = [] if self._header.settings.reference else self._taking_text
        self._spool = spool
        self._audio_folder = Path(folder) if (folder := context.settings.save_audio) else None

    def keep(self, label: str, sample: Sample, output: Output) -> None:
        if self._is_forced(label):
            return
        is_again = label in self._peers and sample.scenario in (REPEAT, REVISIT)
        if sample.sentence in self._chosen and (is_again or sample.scenario == NOVEL):
            path = self._spooled(label, sample.sentence, is_again=is_again)
            save_output(output, path.with_suffix(".partial"))
            path.with_suffix(".partial").replace(path)

    def still_to_force(self, label: str, sentences: Iterable[str]) -> list[str]:
        """A sampled model's timed output is one draw of many, so it is scored on a forced one."""
        return [
            sentence
            for sentence in sentences
            if self._is_forced(label)
            and sentence in self._references
            and (label, sentence, "reference") not in self._ledger.scored
            and not self._spooled(label, sentence).exists()
        ]

    def force(self, process: MeasuredProcess, sentences: Iterable[str]) -> None:
        for sentence in self.still_to_force(process.label, sentences):
            teacher = load_output(self._references[sentence].reference).steps
            assert teacher is not None
            path = self._spooled(process.label, sentence)
            process.follow(sentence, teacher, path.with_suffix(".partial"))
            path.with_suffix(".partial").replace(path)

    def score(self, sentences: Iterable[str]) -> None:
        with ScorerClient(self._context) as self._scorers:
            for sentence in sentences:
                paths = {v.label: self._spooled(v.label, sentence) for v in self._header.variants}
                if outputs := {label: path for label, path in paths.items() if path.exists()}:
                    self._against_reference(sentence, outputs)
                    self._against_first_peer(sentence, outputs)
                    self._against_baseline(sentence, outputs)
                for label, output in outputs.items():
                    self._by_plugins(label, sentence, output)
                    self._save(sentence, label, output)
                    output.unlink()

    def _is_forced(self, label: str) -> bool:
        return self._header.sampled and label not in self._taking_text

    def _against_reference(self, sentence: str, outputs: Mapping[str, Path]) -> None:
        if (rendering := self._references.get(sentence)) is None:
            return
        reference, noise = rendering.reference, rendering.noise
        self._save(sentence, None, reference)
        if sentence not in self._ledger.noise_measured and (
            floor := self._grade(noise, reference, None)
        ):
            self._ledger.emit(Noise(sentence=sentence, fidelity=floor))
        for label, output in outputs.items():
            if label not in self._peers:
                self._emit(label, sentence, "reference", (output, reference, noise))

    def _against_first_peer(self, sentence: str, outputs: Mapping[str, Path]) -> None:
        """Nothing is rendered beforehand: a backend with a cache would remember the sentence."""
        if not (peers := [label for label in self._peers if label in outputs]):
            return
        first, *others = peers
        path = self._spooled(first, sentence, is_again=True)
        again = path if path.exists() else None
        for label in others:
            self._emit(label, sentence, "reference", (outputs[label], outputs[first], again))
        if again is not None:
            self._emit(first, sentence, "reference", (again, outputs[first], again))
        if sentence not in self._references:
            self._save(sentence, None, outputs[first])

    def _against_baseline(self, sentence: str, outputs: Mapping[str, Path]) -> None:
        baseline = self._header.variants[0].label
        for label, output in outputs.items():
            is_alike = self._is_forced(label) == self._is_forced(baseline)
            if baseline in outputs and label != baseline and is_alike:
                self._emit(label, sentence, "baseline", (output, outputs[baseline], None))

    def _by_plugins(self, label: str, sentence: str, output: Path) -> None:
        text = self._context.utterances[sentence].sentence.text
        reference = self._references[sentence].reference if sentence in self._references else None
        for spec in self._context.setup.instruments.scorers:
            if (label, sentence, f"scorer {spec.name}") in self._ledger.scored:
                continue
            try:
                values = self._scorers.score(spec, text, output, reference)
            except WorkerFault as fault:
                keys, reason = (
                    tuple(m.key for m in spec.measures),
                    self._context.scrubber.prose(str(fault)),
                )
                self._ledger.emit(NoReadings(variant=label, keys=keys, reason=reason))
            else:
                self._ledger.emit(
                    Readings(variant=label, sentence=sentence, scorer=spec.name, values=values)
                )

    def _emit(
        self,
        label: str,
        sentence: str,
        against: Literal["reference", "baseline"],
        outputs: tuple[Path, Path, Path | None],
    ) -> None:
        if (label, sentence, against) not in self._ledger.scored and (
            fidelity := self._grade(*outputs)
        ):
            score = Score(variant=label, sentence=sentence, against=against, fidelity=fidelity)
            self._ledger.emit(score)

    def _grade(self, output: Path, reference: Path, noise: Path | None) -> Fidelity | None:
        try:
            return self._scorers.grade(output, reference, noise)
        except Exception as error:  # A scorer must not cost the run its timings.
            self._observer.say(f"Scoring failed: {error}")
            return None

    def _save(self, sentence: str, label: str | None, path: Path) -> None:
        if self._audio_folder is None:
            return
        if (output := load_output(path)).kind == "audio":
            self._audio_folder.mkdir(parents=True, exist_ok=True)
            write_wav(output, self._audio_folder / audio_name(self._header, sentence, label))
        else:
            self._observer.say("The model makes tokens, so --save-audio has nothing to keep.")
            self._audio_folder = None

    def _spooled(self, label: str, sentence: str, *, is_again: bool = False) -> Path:
        name = audio_name(self._header, sentence, label)
        return (self._spool / (f"again-{name}" if is_again else name)).with_suffix(".npz")
