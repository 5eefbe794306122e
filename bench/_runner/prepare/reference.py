"""Renders the reference's outputs, or finds them in the cache, unless it is timed anyway."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from bench._api.cache import Cache
from bench._api.errors import BenchError
from bench._api.model import Weights
from bench._fidelity.waveform import find_flaw
from bench._plan.pool import Utterance
from bench._plan.setup import Setup
from bench._plan.variants import Variant
from bench._record.header import Plan
from bench._record.scenarios import REPEAT, REVISIT
from bench._runner.measure.context import ReadyVariant
from bench._runner.measure.engine_client import EngineClient
from bench._runner.prepare.checks import BackendCheck
from bench._runner.prepare.context import PreparationContext
from bench._runner.prepare.drawing import Draw
from bench._runner.process.faults import WorkerFault
from bench._worker.output_files import load_output, save_output

# Timed workers never use these, so a perfect score cannot come from a shared seed.
_SEEDS = (1, 2)
_ENTRY = "reference/output.npz"
# The reference may be far slower than the backends for which --timeout was chosen.
_LEAST_TIMEOUT_S = 600


@dataclass(frozen=True)
class Rendering:
    reference: Path
    noise: Path | None
    """The same sentence with another seed, or for a sampled model, with the same tokens."""
    may_vary: bool = False
    """Whether it takes text, so that no seed may reach it."""


_Render = Callable[[Iterable[Utterance]], dict[str, Rendering]]


class References(dict[str, Rendering]):
    """By sentence. More can be rendered between rounds, to settle which of two outputs is right."""

    def __init__(self, render: _Render | None = None, stand_in: str | None = None) -> None:
        super().__init__()
        self.stand_in = stand_in
        """A timed variant that is the reference itself, so that its outputs need no rendering."""
        self._render = render

    def add(self, utterances: Iterable[Utterance]) -> None:
        if self._render:
            self.update(self._render(utterances))


def render_reference(
    reference: ReadyVariant | BackendCheck,
    timed: Sequence[ReadyVariant],
    drawn: Draw,
    weights: Weights,
    setup: Setup,
    context: PreparationContext,
) -> References:
    """If that fails, the run goes on ungraded, unless the user chose the reference."""

    def render(utterances: Iterable[Utterance]) -> dict[str, Rendering]:
        if isinstance(reference, BackendCheck):
            raise WorkerFault("unavailable", reference.cause, reference.remedy)
        with ExitStack() as stack:
            renderer = _Renderer(reference, weights, setup, context, stack)
            return {utterance.id: renderer.render(utterance) for utterance in utterances}

    assert setup.reference is not None
    if stand_in := _stand_in(setup.reference, timed, setup):
        return References(render, stand_in)
    try:
        references = References(render)
        # Under a deadline, later rounds have theirs rendered if they come.
        first = Plan(rounds=drawn.plan.rounds[:1]).sentence_ids()
        due = (
            name
            for name in drawn.plan.scored
            if name in first or not setup.settings.amount.deadline_s
        )
        references.add(drawn.utterances[name] for name in due)
    except WorkerFault as fault:
        cause = f"The reference, {setup.reference.label}, could not be rendered. {fault.cause}"
        if setup.settings.checks.reference:
            raise BenchError(cause, fault.remedy or "Choose another --reference.") from fault
        context.note(cause)
        return References()
    return references


def _stand_in(reference: Variant, timed: Sequence[ReadyVariant], setup: Setup) -> str | None:
    """It must speak each sentence twice, to show that its own outputs agree."""
    scenarios = setup.settings.amount.scenarios or ()
    if setup.model.is_sampled or reference.takes_text or {REPEAT, REVISIT}.isdisjoint(scenarios):
        return None
    wanted = replace(reference.choice, label="")
    return next((v.label for v in timed if replace(v.variant.choice, label="") == wanted), None)


@dataclass
class _Renderer:
    ready: ReadyVariant
    weights: Weights
    setup: Setup
    context: PreparationContext
    stack: ExitStack

    def render(self, utterance: Utterance) -> Rendering:
        variant, weights, cache = self.ready.variant, self.weights, self.context.cache
        if variant.takes_text:  # No hash covers its model, so nothing is kept for later runs.
            cache = Cache(self.context.workspace.new_folder())
        model = [
            self.setup.model.name,
            weights.sha256,
            weights.details,
            self.ready.artifact.details,
        ]
        engine = [variant.spec.engine, variant.options, variant.environment, self.ready.versions]
        inputs = variant.inputs(utterance)
        key = [[model, *engine], *inputs]
        first = cache.obtain(_ENTRY, key, partial(self._speak, inputs, _SEEDS[0], None))
        again = partial(self._speak, inputs, _SEEDS[1], first.path)
        second = cache.obtain(_ENTRY, [key, first.sha256], again)
        return Rendering(first.path, second.path, variant.takes_text)

    @cached_property
    def _engine(self) -> EngineClient:
        """It starts only when the cache lacks a rendering."""
        ready, workspace = self.ready, self.context.workspace
        self.context.observer.say(f"Rendering the reference with {ready.label}, once")
        worker = self.stack.enter_context(workspace.helper([ready.form], ready.variant))
        engine = EngineClient(
            worker, ready, max(self.setup.settings.workers.timeout_s, _LEAST_TIMEOUT_S)
        )
        engine.import_code()
        engine.load()
        return engine

    def _speak(self, inputs: list[Any], seed: int, first: Path | None, target: Path) -> None:
        engine = self._engine
        engine.seed(seed)
        if self.setup.model.is_sampled and not self.ready.variant.takes_text:
            engine.follow(inputs[0], load_output(first).steps if first else None, target)
        else:
            save_output(engine.synthesize(inputs)[1], target)
        if flaw := find_flaw(load_output(target)):
            raise WorkerFault("failed", f"Its output is {flaw}.")
        if fallback := engine.evidence().evidence.fallback:
            raise WorkerFault("fallback", fallback)
