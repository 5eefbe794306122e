"""Gathers further renderings from backends that take text, whose randomness no seed may reach."""

from collections.abc import Collection, Mapping
from pathlib import Path

from bench._api.output import Output
from bench._fidelity.variation import FEWEST_RENDERINGS, Variation, wants_another
from bench._record.events import Sample
from bench._record.file_names import audio_name
from bench._record.header import Header
from bench._record.scenarios import AGAIN, NOVEL, REPEAT, RESTART_UNSEEN, REVISIT, SEEN_SHAPE
from bench._runner.measure.measured_process import MeasuredProcess
from bench._runner.prepare.reference import Rendering
from bench._worker.output_files import load_output, save_output

_FIRST = (NOVEL, SEEN_SHAPE, RESTART_UNSEEN)
_FURTHER = (REPEAT, REVISIT, AGAIN)


class Variations:
    """A scored sentence's renderings wait on disk, in order, until it is scored."""

    def __init__(self, header: Header, references: Mapping[str, Rendering], spool: Path) -> None:
        self.by_path: dict[Path, Variation | None] = {}
        """For each rendering of the sentence being scored, how its maker varies."""
        self._header = header
        self._references = references
        self._spool = spool
        self._labels = {variant.label for variant in header.variants if variant.takes_text}
        self._chosen = set(header.plan.scored)

    def keep(self, label: str, sample: Sample, output: Output) -> None:
        if label in self._labels and sample.sentence in self._chosen and not sample.visit:
            count = len(self.renderings(label, sample.sentence))
            if sample.scenario in (_FURTHER if count else _FIRST):
                path = self._path(label, sample.sentence, count)
                save_output(output, path.with_suffix(".partial"))
                path.with_suffix(".partial").replace(path)

    def top_up(self, process: MeasuredProcess) -> None:
        """Call this once the process's timing is over."""
        # Requests to a service may cost money, so it gets more only once it is seen to vary.
        fewest = FEWEST_RENDERINGS if process.ready.host.is_started_by_run else 0
        for sentence in [name for name in dict.fromkeys(process.history) if name in self._chosen]:
            while self._wants_another(process.label, sentence, fewest):
                if not process.attempt(AGAIN, sentence):
                    break

    def measure(self, sentence: str, makers: Mapping[Path, str]) -> None:
        """Fill `by_path` for these timed outputs, the untimed ones and the reference's."""
        self.by_path = {}
        for label in self._labels:
            renderings = self.renderings(label, sentence)
            timed = (path for path, maker in makers.items() if maker == label)
            self.by_path |= dict.fromkeys([*timed, *renderings], _variation_of(renderings))
        if (rendered := self._references.get(sentence)) and rendered.more:
            paths = [rendered.reference, rendered.noise, *rendered.more]
            self.by_path[rendered.reference] = _variation_of(paths)

    def renderings(self, label: str, sentence: str) -> list[Path]:
        paths: list[Path] = []
        while (path := self._path(label, sentence, len(paths))).exists():
            paths.append(path)
        return paths

    def forget(self, sentence: str) -> None:
        for label in self._labels:
            for path in self.renderings(label, sentence):
                path.unlink()

    def _wants_another(self, label: str, sentence: str, fewest: int) -> bool:
        outputs = [load_output(path) for path in self.renderings(label, sentence)]
        return bool(outputs) and wants_another(outputs, fewest)

    def _path(self, label: str, sentence: str, number: int) -> Path:
        name = audio_name(self._header, sentence, label)
        return (self._spool / f"rendering{number}-{name}").with_suffix(".npz")


def _variation_of(renderings: Collection[Path]) -> Variation | None:
    outputs = [load_output(path) for path in renderings]
    return Variation.of(outputs[0], outputs[1:]) if outputs else None
