"""Runs scorers on outputs that are on disk: the core's here, and plugins' in a worker."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from bench._api.output import Fidelity
from bench._api.specs import ScorerSpec
from bench._fidelity import logits, speech
from bench._runner.measure.context import RunContext
from bench._runner.measure.probes import storable
from bench._runner.process.faults import WorkerFault
from bench._runner.process.worker import Caller
from bench._worker.output_files import load_output
from bench._worker.scoring import Scorers


class ScorerClient(ExitStack):
    """Workers start when first needed, and end on leaving it, before timing goes on."""

    def __init__(self, context: RunContext) -> None:
        super().__init__()
        self._context = context
        self._callers: dict[str, Caller] = {}

    def grade(self, output: Path, reference: Path, noise: Path | None = None) -> Fidelity:
        if scorer := self._context.setup.model.scorer:
            with self._calling(scorer) as call:
                return call(Scorers.grade, scorer, output, reference, noise)
        heard, meant = load_output(output), load_output(reference)
        score = logits.score if heard.steps and meant.steps else speech.score
        return score(heard, meant, load_output(noise) if noise else None)

    def grade_again(self, output: Path, first: Path) -> Fidelity:
        """For a backend that takes text, whose randomness no seed may reach."""
        if self._context.setup.model.scorer:
            return self.grade(output, first)
        return speech.score_again(load_output(output), load_output(first))

    def score(
        self, spec: ScorerSpec, text: str, output: Path, reference: Path | None
    ) -> dict[str, float]:
        with self._calling(spec.scorer) as call:
            return storable(
                call(Scorers.score, spec.scorer, text, output, reference), spec.measures
            )

    @contextmanager
    def _calling(self, target: str) -> Iterator[Caller]:
        if target not in self._callers:
            worker = self.enter_context(self._context.workspace.scorer([target]))
            timeout_s = self._context.settings.workers.timeout_s
            self._callers[target] = Caller(worker, timeout_s, blames_input=False)
        try:
            yield self._callers[target]
        except WorkerFault:  # It may have crashed or hung, so the next output gets a new one.
            self._callers.pop(target).worker.close()
            raise
