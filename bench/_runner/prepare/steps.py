"""Everything that happens before the clock starts: check, provide, draw and render."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

from bench._api.engine import Device
from bench._api.errors import InputError
from bench._api.model import Artifact, Weights
from bench._plan.setup import Setup
from bench._plan.variants import Variant, hidden_values
from bench._probes.family import with_descendants
from bench._probes.gpu import Card, NoCard, open_card
from bench._record.header import Inspection, Plan
from bench._record.privacy import Scrubber
from bench._record.settings import Choice
from bench._revisions.trial import try_side
from bench._runner.measure.context import ReadyVariant, RunContext
from bench._runner.measure.measured_process import MeasuredProcess
from bench._runner.measure.transcription import check_transcriber
from bench._runner.prepare.checking_out import checked_out
from bench._runner.prepare.checks import BackendCheck, check_backends, priming
from bench._runner.prepare.context import PreparationContext
from bench._runner.prepare.drawing import Draw, draw, recall
from bench._runner.prepare.export import Exports, inspect
from bench._runner.prepare.model_client import ModelClient, open_model
from bench._runner.prepare.reference import References, render_reference
from bench._runner.prepare.sent_sentences import with_own_seed
from bench._runner.process.faults import WorkerFault
from bench._runner.process.workspace import variant_environment


@dataclass(frozen=True)
class PreparedRun:
    setup: Setup
    context: PreparationContext
    variants: Mapping[Variant, ReadyVariant | BackendCheck]
    """One that is not ready has its check, which says why if it cannot run."""
    weights: Weights | None = None
    draw: Draw = field(default_factory=Draw)
    references: References = field(default_factory=References)

    @property
    def ready(self) -> list[ReadyVariant]:
        listed = (self.variants[variant] for variant in self.setup.variants)
        return [variant for variant in listed if isinstance(variant, ReadyVariant)]

    def scrubber(self) -> Scrubber:
        utterances = () if self.setup.records_text else self.draw.utterances.values()
        texts = _strings([[u.sentence.text, u.prepared.parts] for u in utterances])
        choices = (v.choice for v in (*self.setup.variants, self.setup.reference) if v)
        of_model = Choice(backend="", options=self.setup.settings.model_options)
        return Scrubber(texts, self.setup.private_values, hidden_values([*choices, of_model]))

    def run_context(self) -> RunContext:
        return RunContext(
            setup=self.setup,
            variants=self.ready,
            workspace=self.context.workspace,
            observer=self.context.observer,
            utterances=self.draw.utterances,
            reserved=self.draw.plan.reserved,
            scrubber=self.scrubber(),
            opened_s=self.context.workspace.budget.spent_s,
        )


def prepare(setup: Setup, context: PreparationContext, stored: Plan | None = None) -> PreparedRun:
    """With no variant able to run, this stops before fetching anything."""
    observer, timeout_s = context.observer, setup.settings.workers.timeout_s
    for line in setup.as_read.account():
        observer.say(line)
    context.notes.extend((*setup.corpus.remarks, *setup.corpus.conflicts))
    setup = replace(setup, variants=checked_out(setup.variants, context))
    observer.stage("Checking backends")
    wanted = [*setup.variants, *filter(None, [setup.reference])]
    checks = check_backends(wanted, setup.model.packages, context.workspace, timeout_s)
    _refuse_external_sides(checks)
    if not any(checks[variant].device for variant in setup.variants):
        return PreparedRun(setup, context, checks)

    if transcriber := setup.instruments.transcriber:
        observer.stage("Loading the model that transcribes")
        check_transcriber(transcriber, context.workspace)

    observer.stage("Preparing the model and the sentences")
    forms = {v: setup.of(v).model.forms[v.spec.form] for v in setup.variants if checks[v].device}
    with (
        priming(forms, context.workspace, timeout_s) as files,
        open_model(setup.model, setup.model_options, setup.language, context) as model,
    ):
        variants = {
            v: _provide_own(v, checks[v], setup.of(v), context)
            if v.own_model
            else _provide(v, checks[v], model, setup, context)
            for v in wanted
        }
        weights = _with_own_weights(model.weights, variants.values())
        provided = PreparedRun(setup, context, variants, weights)
        if not (ready := provided.ready):
            return provided
        _tell_of_dropped_defaults(provided)
        files.update(file for each in ready for file in each.files)
        if stored:
            drawn = recall(stored, model, setup)
        else:
            setup = with_own_seed(setup, ready, context.cache)
            drawn = draw(ready, model, setup, context)

    for_trials = PreparedRun(setup, context, variants, weights, drawn).run_context()
    for each in (each for each in ready if each.variant.spec.needs_trial or each.variant.checkout):
        observer.stage(f"Trying {each.label}")
        start, checkout = partial(_try_out, each, for_trials), each.variant.checkout
        tried = try_side(each.label, checkout, start) if checkout else start()
        if tried and each.variant.spec.needs_trial:
            variants[each.variant] = tried

    references = References()
    with context.timing("reference"):
        if setup.reference:
            reference = variants[setup.reference]
            references = render_reference(reference, ready, drawn, model.weights, setup, context)
    return PreparedRun(setup, context, variants, weights, drawn, references)


def inspect_programs(
    variants: Sequence[ReadyVariant], setup: Setup, context: PreparationContext
) -> dict[str, Inspection]:
    found = {}
    for ready in variants:
        variant = ready.variant
        if ready.exported and variant.spec.export and variant.spec.export.inspector:
            # A variant that fails here fails again in its own worker, where that is recorded.
            with suppress(WorkerFault):
                found[ready.label] = inspect(
                    ready.exported.programs, variant, setup.settings, context
                )
    return found


def _refuse_external_sides(checks: Mapping[Variant, BackendCheck]) -> None:
    for variant, check in checks.items():
        if variant.side and check.device and check.device.is_external:
            raise InputError(
                f"`{variant.label}` is already running, so its revision cannot be chosen.",
                f"Have bench start it: {check.device.remedy}.",
            )


def _tell_of_dropped_defaults(prepared: PreparedRun) -> None:
    defaults = prepared.setup.variants if prepared.setup.optional else []
    outcomes = {variant.label: prepared.variants[variant] for variant in defaults}
    dropped = {label: each for label, each in outcomes.items() if isinstance(each, BackendCheck)}
    if declined := [label for label, check in dropped.items() if not check.is_fault]:
        # Where the plain backend cannot run, its variants need no mention.
        named = [n for n in declined if "[" not in n or n.partition("[")[0] not in declined]
        prepared.context.observer.say(
            f"Not available here: {', '.join(named)}. See `bench doctor`."
        )
    for label, check in dropped.items():
        if check.is_fault:
            prepared.context.note(f"`{label}` was left out. {check.unavailable}")


def _strings(data: object) -> Iterator[str]:
    if isinstance(data, str):
        yield data
    elif isinstance(data, dict | list):
        for item in data.values() if isinstance(data, dict) else data:
            yield from _strings(item)


def _provide(
    variant: Variant,
    check: BackendCheck,
    model: ModelClient,
    setup: Setup,
    context: PreparationContext,
) -> ReadyVariant | BackendCheck:
    """Have the model provide the variant's form, and export it if the backend needs that."""
    if check.device is None:
        return check
    try:
        artifact, exported = model.provide(variant), None
        if variant.spec.export:
            with context.timing("export"):
                exports = Exports(setup, model.weights, context)
                exported = exports.obtain(artifact, variant, model.example(setup.reserved))
            versions = ", ".join(map(" ".join, exported.export.versions.items()))
            artifact = Artifact(artifact.files, artifact.details | {"exported_by": versions})
    except WorkerFault as fault:
        return BackendCheck(
            None, check.versions, fault.cause, fault.remedy, is_fault=True, status=fault.status
        )
    form = setup.model.forms[variant.spec.form]
    return ReadyVariant(variant, form, artifact, check.device, check.versions, exported).with_card()


def _provide_own(
    variant: Variant, check: BackendCheck, setup: Setup, context: PreparationContext
) -> ReadyVariant | BackendCheck:
    if check.device is None:
        return check
    with open_model(setup.model, setup.model_options, setup.language, context) as model:
        ready = _provide(variant, check, model, setup, context)
    if isinstance(ready, BackendCheck):
        return ready
    weights = model.weights
    details = {"sha256": weights.sha256, "source": weights.source, **weights.details}
    artifact = Artifact(ready.artifact.files, details | ready.artifact.details)
    return replace(ready, artifact=artifact, weights=weights)


def _with_own_weights(weights: Weights, variants: Iterable[ReadyVariant | BackendCheck]) -> Weights:
    """What must be said before one row's figures is said before all."""
    own = [each.weights for each in variants if isinstance(each, ReadyVariant) and each.weights]
    kind = next((each.kind for each in own if each.kind != "real"), weights.kind)
    caveats = dict.fromkeys(caveat for each in (weights, *own) for caveat in each.caveats)
    return replace(weights, kind=kind, caveats=tuple(caveats))


def _try_out(ready: ReadyVariant, context: RunContext) -> ReadyVariant | None:
    """Start it once, where only running it shows what it reads and uses.

    That leaves its files downloaded and in the page cache. Return it with the device that it used.
    """
    cards = _first_cards(ready) if ready.device.kind == "cpu" else {}
    # In a container the driver lists host process ids, and a stranger's may equal ours.
    strangers = {kind: set(card.processes() or {}) for kind, card in cards.items()}
    process = MeasuredProcess.unrecorded(ready, context)
    try:
        process.start(context.workspace.new_folder())
        device = process.engine.check()
        ours = with_descendants([process.engine.worker.pid])
        for kind, card in cards.items():
            if device.kind == "cpu" and (ours - strangers[kind]).intersection(
                card.processes() or {}
            ):
                device = Device(kind)
    except WorkerFault:  # It will fail again in the run, where that is recorded.
        return None
    finally:
        process.close()
    return replace(ready, device=device, card=None, why_no_card="").with_card()


def _first_cards(ready: ReadyVariant) -> dict[str, Card]:
    cards = {}
    for kind in ("cuda", "rocm"):
        with suppress(NoCard):
            cards[kind] = open_card(Device(kind), variant_environment(ready.variant))
    return cards
