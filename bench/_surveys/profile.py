"""`bench profile`: warms each variant up as a run would, then traces one sentence twice."""

from msgspec.structs import replace

from bench._analysis.profile import Profile, Profiles, Traces, break_down, within
from bench._plan.setup import set_up
from bench._record.scenarios import NOVEL, REPEAT
from bench._record.settings import Choice, Settings
from bench._registry import Registry
from bench._runner.measure.context import ReadyVariant, RunContext
from bench._runner.measure.measured_process import MeasuredProcess
from bench._runner.observer import Observer
from bench._runner.prepare.checks import BackendCheck
from bench._runner.prepare.context import PreparationContext
from bench._runner.prepare.steps import prepare
from bench._runner.process.faults import WorkerFault
from bench._runner.process.workspace import Workspace


def profile_all(
    settings: Settings, registry: Registry, observer: Observer
) -> tuple[Profiles, Traces]:
    if not settings.backends:
        able = registry.backends_for(registry.model(settings.model))
        usual = tuple(Choice(backend=backend.name) for backend in able if backend.reference)
        settings = replace(settings, backends=usual[:1])
    one = settings.changed(processes=1, sentences=1, scenarios=(NOVEL,), fidelity="none")
    setup = set_up(one, registry)
    traces: Traces = {}
    with Workspace(say=observer.say) as workspace:
        prepared = prepare(setup, PreparationContext(workspace, observer))
        profiles = {
            variant.label: Profile(found.status, prepared.scrubber().log(found.unavailable or ""))
            if isinstance(found := prepared.variants[variant], BackendCheck)
            else Profile()
            for variant in setup.variants
        }
        plan, context, text = prepared.draw.plan, prepared.run_context(), None
        for ready in prepared.ready:
            observer.stage(f"Profiling {ready.label}")
            (sentence,) = plan.rounds[0].novel
            if context.utterances[sentence].prepared.continuation:
                observer.say("The sentence is spoken in parts, and only the first is profiled.")
            is_private = setup.corpus.is_private
            text = sentence if is_private else context.utterances[sentence].sentence.text
            profiles[ready.label] = _profile(ready, context, sentence, traces)
    return Profiles(prepared.weights, setup.model.name, text, profiles), traces


def _profile(ready: ReadyVariant, context: RunContext, sentence: str, traces: Traces) -> Profile:
    process = MeasuredProcess.unrecorded(ready, context)
    # The profiler has first-use costs of its own, which a known sentence takes on.
    spoken = [context.utterances[name] for name in (context.reserved[0], sentence, sentence)]
    try:
        process.start(context.workspace.new_folder())
        process.take(())
        spans = process.engine.profile([ready.variant.inputs(each)[0] for each in spoken])
        process.record_evidence()
    except WorkerFault as fault:
        return Profile(fault.status, context.scrubber.log(str(fault)))
    finally:
        process.close()
    requests = sorted((s for s in spans if s.kind == "request"), key=lambda s: s.start_us)
    if len(requests) != len(spoken):
        return Profile("failed", f"Its profile shows {len(requests)} of {len(spoken)} requests.")
    _, novel, repeat = requests
    traces[ready.label] = {NOVEL: within(novel, spans), REPEAT: within(repeat, spans)}
    return Profile(breakdown=break_down(novel, repeat, spans))
