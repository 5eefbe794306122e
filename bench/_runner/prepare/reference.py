"""Renders the reference's outputs before timing starts, or finds them in the cache."""

from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache as once
from functools import partial
from pathlib import Path

from bench._api.cache import Cache
from bench._api.model import Artifact, Weights
from bench._api.specs import ModelSpec
from bench._fidelity.checks import find_flaw
from bench._plan.pool import Utterance
from bench._plan.variants import Variant
from bench._runner.measure.engine_client import EngineClient
from bench._runner.observer import Observer
from bench._runner.process.worker import WorkerFault
from bench._runner.process.workspace import Workspace
from bench._worker.output_files import load_output, save_output

# Timed workers never use these, so a perfect score cannot come from a shared seed.
_SEEDS = (1, 2)
_ENTRY = "reference/output.npz"


@dataclass(frozen=True)
class Rendering:
    reference: Path
    noise: Path
    """The same sentence with another seed, or for a sampled model, with the same tokens."""


@dataclass(frozen=True)
class Reference:
    variant: Variant
    versions: dict[str, str]
    artifact: Artifact
    model: ModelSpec
    weights: Weights

    def render(
        self,
        utterances: Iterable[Utterance],
        cache: Cache,
        workspace: Workspace,
        observer: Observer,
        timeout_s: float,
    ) -> dict[str, Rendering]:
        if self.variant.takes_text:  # No hash covers its model, so nothing is kept for later.
            cache = Cache(workspace.new_folder())
        with ExitStack() as stack:

            @once
            def engine() -> EngineClient:
                observer.say(f"Rendering the reference with {self.variant.label}, once")
                form = self.model.forms[self.variant.spec.form]
                worker = stack.enter_context(workspace.helper([form], self.variant))
                client = EngineClient(worker, self.variant, timeout_s)
                client.import_code(form)
                client.load(self.artifact)
                return client

            def speak(utterance: Utterance, seed: int, first: Path | None, target: Path) -> None:
                engine().seed(seed)
                if self.model.is_sampled and not self.variant.takes_text:
                    teacher = load_output(first).steps if first else None
                    engine().follow(utterance.prepared.input, teacher, target)
                else:
                    save_output(engine().synthesize(*self.variant.inputs(utterance))[1], target)
                if flaw := find_flaw(load_output(target)):
                    raise WorkerFault("failed", f"Its output is {flaw}.")
                if fallback := engine().evidence().evidence.fallback:
                    raise WorkerFault("fallback", fallback)

            def rendering(utterance: Utterance) -> Rendering:
                key = [self._identity(), *self.variant.inputs(utterance)]
                first = cache.obtain(_ENTRY, key, partial(speak, utterance, _SEEDS[0], None))
                again = partial(speak, utterance, _SEEDS[1], first.path)
                return Rendering(first.path, cache.obtain(_ENTRY, [key, first.sha256], again).path)

            return {utterance.id: rendering(utterance) for utterance in utterances}

    def _identity(self) -> list[object]:
        variant = self.variant
        model = [self.model.name, self.weights.sha256, self.weights.details, self.artifact.details]
        return [model, variant.spec.engine, variant.options, variant.environment, self.versions]
