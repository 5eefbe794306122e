"""Scores kept outputs between rounds, when no worker is alive."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Literal

from bench._api.output import Fidelity, Output
from bench._fidelity.audio_files import write_wav
from bench._plan.turns import Request, Turn
from bench._record.events import Noise, NoReadings, Readings, Sample, Score
from bench._record.file_names import audio_name
from bench._record.scenarios import COLD, COMPARED, NOVEL, REPEAT, REVISIT
from bench._runner.measure.context import RunContext
from bench._runner.measure.ledger import Ledger
from bench._runner.measure.measured_process import MeasuredProcess
from bench._runner.measure.scorers import ScorerClient
from bench._runner.measure.variations import Variations
from bench._runner.observer import Observer
from bench._runner.prepare.reference import Rendering
from bench._runner.process.faults import WorkerFault
from bench._worker.output_files import load_output, save_output

_SCORED = tuple(name for name in COMPARED if name != COLD)
_Outputs = Mapping[tuple[str, str], Path]
"""Of one sentence, by label and scenario, in the order of both."""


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
        variants = self._header.variants
        self._baselines = {
            v.label: (v.baseline or v.label) if v.commit else variants[0].label for v in variants
        }
        self.variations = Variations(self._header, references, spool)
        self._spool = spool
        self._severity: dict[Path, tuple[int, float]] = {}
        """By output, so that the worst of a sentence's is the one that is saved."""
        self._audio_folder = Path(folder) if (folder := context.settings.save_audio) else None

    def keep(self, label: str, sample: Sample, output: Output) -> None:
        """A cache, a seen shape and a restart are paths of their own, and each can be wrong."""
        self.variations.keep(label, sample, output)
        is_wanted = sample.sentence in self._chosen and sample.scenario in _SCORED
        if is_wanted and not sample.visit and not self._is_forced(label):
            path = self._spooled(label, sample.scenario, sample.sentence)
            save_output(output, path.with_suffix(".partial"))
            path.with_suffix(".partial").replace(path)

    def still_to_force(self, label: str, turns: Iterable[Turn]) -> list[Request]:
        """A sampled model's timed output is one draw of many, so it is scored on a forced one.

        That follows the process's turns, so one for each sentence covers its repeats too.
        """
        return [
            request
            for request in itertools.chain.from_iterable(turns)
            if self._is_forced(label)
            and request.scenario not in (REPEAT, REVISIT)
            and request.sentence in self._references
            and (label, request.scenario, request.sentence, "reference") not in self._ledger.scored
            and not self._spooled(label, request.scenario, request.sentence).exists()
        ]

    def force(self, process: MeasuredProcess, turns: Iterable[Turn]) -> None:
        for request in self.still_to_force(process.label, turns):
            teacher = load_output(self._references[request.sentence].reference).steps
            assert teacher is not None
            path = self._spooled(process.label, request.scenario, request.sentence)
            process.follow(request.sentence, teacher, path.with_suffix(".partial"))
            path.with_suffix(".partial").replace(path)

    def score(self, turns: Iterable[Turn]) -> None:
        asked = dict.fromkeys(request.sentence for turn in turns for request in turn)
        with ScorerClient(self._context) as self._scorers:
            for sentence in (name for name in asked if name in self._chosen):
                outputs = {
                    (variant.label, scenario): path
                    for variant, scenario in itertools.product(self._header.variants, _SCORED)
                    if (path := self._spooled(variant.label, scenario, sentence)).exists()
                }
                if outputs:
                    self._score(sentence, outputs)

    def _score(self, sentence: str, outputs: _Outputs) -> None:
        self.variations.measure(sentence, {path: label for (label, _), path in outputs.items()})
        self._against_reference(sentence, outputs)
        for peers in self._peer_groups(outputs):
            self._against_first_peer(sentence, peers, outputs)
        self._against_baseline(sentence, outputs)
        for label in dict.fromkeys(label for label, _ in outputs):
            if (label, NOVEL) in outputs:
                self._by_plugins(label, sentence, outputs[label, NOVEL])
            own = (path for (owner, _), path in outputs.items() if owner == label)
            self._save(
                sentence, label, max(own, key=lambda path: self._severity.get(path, (0, -1)))
            )
        for path in outputs.values():
            path.unlink()
        self.variations.forget(sentence)

    def _is_forced(self, label: str) -> bool:
        return self._header.sampled and label not in self._taking_text

    def _against_reference(self, sentence: str, outputs: _Outputs) -> None:
        if (rendering := self._references.get(sentence)) is None:
            return
        reference, noise = rendering.reference, rendering.noise
        self._save(sentence, None, reference)
        if sentence not in self._ledger.noise_measured and (
            floor := self._grade(noise, reference, None)
        ):
            self._ledger.emit(Noise(sentence=sentence, fidelity=floor))
        for key, output in outputs.items():
            if key[0] not in self._peers:
                self._emit(key, sentence, "reference", (output, reference, noise))

    def _peer_groups(self, outputs: _Outputs) -> Iterable[list[tuple[str, str]]]:
        """With `--revisions`, the two sides of a backend are each other's only peers."""
        groups = defaultdict(list)
        for key in outputs:
            if key[0] in self._peers:
                groups[self._baselines[key[0]]].append(key)
        return groups.values()

    def _against_first_peer(
        self, sentence: str, peers: list[tuple[str, str]], outputs: _Outputs
    ) -> None:
        """Nothing is rendered beforehand: a backend with a cache would remember the sentence."""
        first, *others = peers
        again = [outputs[key] for key in others if key[0] == first[0]]
        for key in others:
            noise = outputs[key] if key[0] == first[0] else next(reversed(again), None)
            self._emit(key, sentence, "reference", (outputs[key], outputs[first], noise))
        if not again and (untimed := self.variations.renderings(first[0], sentence)[1:]):
            self._emit(first, sentence, "reference", (outputs[first], untimed[0], outputs[first]))
        if sentence not in self._references:
            self._save(sentence, None, outputs[first])

    def _against_baseline(self, sentence: str, outputs: _Outputs) -> None:
        for (label, scenario), output in outputs.items():
            baseline = self._baselines[label]
            is_alike = self._is_forced(label) == self._is_forced(baseline)
            if (
                scenario == NOVEL
                and (baseline, NOVEL) in outputs
                and label != baseline
                and is_alike
            ):
                against = (output, outputs[baseline, NOVEL], None)
                self._emit((label, NOVEL), sentence, "baseline", against)

    def _by_plugins(self, label: str, sentence: str, output: Path) -> None:
        text = self._context.utterances[sentence].sentence.text
        reference = self._references[sentence].reference if sentence in self._references else None
        for spec in self._context.setup.instruments.scorers:
            if (label, NOVEL, sentence, f"scorer {spec.name}") in self._ledger.scored:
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
        key: tuple[str, str],
        sentence: str,
        against: Literal["reference", "baseline"],
        outputs: tuple[Path, Path, Path | None],
    ) -> None:
        if (*key, sentence, against) in self._ledger.scored:
            return
        if (fidelity := self._grade(*outputs)) is None:
            return
        if against == "reference":
            self._severity[outputs[0]] = fidelity.severity
        label, scenario = key
        self._ledger.emit(
            Score(
                variant=label,
                scenario=scenario,
                sentence=sentence,
                against=against,
                fidelity=fidelity,
            )
        )

    def _grade(self, output: Path, reference: Path, noise: Path | None) -> Fidelity | None:
        try:
            return self._scorers.grade(output, reference, noise, self.variations.by_path)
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

    def _spooled(self, label: str, scenario: str, sentence: str) -> Path:
        name = audio_name(self._header, sentence, label)
        return (self._spool / (name if scenario == NOVEL else f"{scenario}-{name}")).with_suffix(
            ".npz"
        )
