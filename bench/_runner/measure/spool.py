"""Outputs wait on disk until their round is over, so an interrupted one is scored on resuming."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from bench._api.output import Output
from bench._fidelity.variation import FEWEST_RENDERINGS, Variation, wants_another
from bench._record.events import Sample
from bench._record.file_names import audio_name
from bench._record.header import Header
from bench._record.scenarios import (
    AGAIN,
    COLD,
    COMPARED,
    FIRST,
    NOVEL,
    REPEAT,
    RESTART_UNSEEN,
    REVISIT,
    SEEN_SHAPE,
    WARM_UP,
)
from bench._runner.measure.measured_process import MeasuredProcess
from bench._runner.prepare.reference import Rendering
from bench._worker.output_files import load_output, save_output

TIMED = tuple(name for name in COMPARED if name != COLD)
KEPT_IN_A_ROUND = 50
_MOST_IN_A_ROUND = 400
"""Sentences for each variant, and for all together. A sentence takes about 1 MiB of disk."""

Outputs = dict[tuple[str, str], Path]
"""Of one sentence, by label and scenario, in the order of both."""
_FIRST = (NOVEL, SEEN_SHAPE, RESTART_UNSEEN)
_FURTHER = (REPEAT, REVISIT, AGAIN)


class Spool:
    def __init__(self, header: Header, folder: Path) -> None:
        self._header = header
        self._folder = folder
        plan = header.plan
        self.chosen = set(plan.scored)
        """These have a reference, or further renderings, made for them."""
        self.kept = set(plan.scored)
        count = min(KEPT_IN_A_ROUND, _MOST_IN_A_ROUND // len(header.variants))
        for round_ in plan.rounds if plan.scored else ():
            twins = (twin.sentence for twin in round_.twins[:count])
            self.kept.update(plan.reserved, round_.novel[:count], twins)
            self.kept.update(filter(None, [round_.restart_unseen]))

    def path(self, label: str, scenario: str, sentence: str) -> Path:
        name = audio_name(self._header, sentence, label)
        prefix = "" if scenario == NOVEL else f"{scenario}-"
        return (self._folder / f"{prefix}{name}").with_suffix(".npz")

    def outputs(
        self, sentence: str, scenarios: Iterable[str] = (*TIMED, FIRST, WARM_UP)
    ) -> Outputs:
        return {
            (variant.label, scenario): path
            for variant in self._header.variants
            for scenario in scenarios
            if (path := self.path(variant.label, scenario, sentence)).exists()
        }


class Variations:
    """Further renderings from backends that take text, whose randomness no seed may reach."""

    def __init__(self, header: Header, references: Mapping[str, Rendering], spool: Spool) -> None:
        self.by_path: dict[Path, Variation | None] = {}
        """For each rendering of the sentence being scored, how its maker varies."""
        self._references = references
        self._spool = spool
        self._labels = {variant.label for variant in header.variants if variant.takes_text}

    def keep(self, label: str, sample: Sample, output: Output) -> None:
        if label in self._labels and sample.sentence in self._spool.chosen and not sample.visit:
            count = len(self.renderings(label, sample.sentence))
            if sample.scenario in (_FURTHER if count else _FIRST):
                with whole(self._path(label, sample.sentence, count)) as path:
                    save_output(output, path)

    def top_up(self, process: MeasuredProcess) -> None:
        """Call this once the process's timing is over."""
        # Requests to a service may cost money, so it gets more only once it is seen to vary.
        fewest = FEWEST_RENDERINGS if process.ready.host.is_started_by_run else 0
        for sentence in [
            name for name in dict.fromkeys(process.history) if name in self._spool.chosen
        ]:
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
        if (rendered := self._references.get(sentence)) and rendered.noise and rendered.more:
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
        return self._spool.path(label, f"rendering{number}", sentence)


@contextmanager
def whole(path: Path) -> Iterator[Path]:
    """Yield where to write it, so that an interrupted run finds all of the file or none."""
    yield (partial := path.with_suffix(".partial"))
    partial.replace(path)


def _variation_of(renderings: Collection[Path]) -> Variation | None:
    outputs = [load_output(path) for path in renderings]
    return Variation.of(outputs[0], outputs[1:]) if outputs else None
