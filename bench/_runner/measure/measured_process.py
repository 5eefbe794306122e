"""One timed process of one variant. Each thing that it does becomes an event."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from bench._analysis.names import step_name
from bench._api.engine import Evidence
from bench._api.options import OptionValue
from bench._api.output import Output, Steps
from bench._api.playback import first_audible
from bench._fidelity.waveform import find_flaw, outer_silence
from bench._plan.turns import Turn, primers
from bench._probes.family import Family
from bench._record.chunks import pack
from bench._record.events import (
    Event,
    EvidenceEvent,
    Failure,
    Memory,
    Miss,
    Phase,
    Process,
    Sample,
    Skip,
)
from bench._record.scenarios import FIRST, PRIMER, WARM_UP
from bench._runner.measure.context import ReadyVariant, RunContext
from bench._runner.measure.engine_client import EngineClient
from bench._runner.measure.outlines import outline_of
from bench._runner.measure.probes import MemoryWatch, Probes
from bench._runner.process.faults import LONGEST_REASON, Declined, RequestFault, WorkerFault
from bench._runner.process.worker import Worker
from bench._worker.generator import LevelPlan, Played
from bench._worker.measuring import Spoken, Timing

_GPU_EXERCISE_S = 0.2
_FIRST_SEED = 1000
_CHEAP_MS, _ALIKE = 500, 2
_MOST_MISSES_IN_A_ROW = 10

Ask = Callable[[], tuple[Spoken, Output]]
KeepOutput = Callable[[str, Sample, Output], None]


class MeasuredProcess:
    engine: EngineClient
    _family: Family
    _memory: MemoryWatch
    _probes: Probes

    def __init__(
        self,
        ready: ReadyVariant,
        identity: Process,
        context: RunContext,
        emit: Callable[[Event], None],
        keep_output: KeepOutput | None = None,
    ) -> None:
        self.ready = ready
        self.label = ready.label
        self.identity = identity
        self.history: list[str] = []
        self.warm_up_paces: list[float] = []
        """In seconds for each unit of input."""
        self._context, self._budget = context, context.workspace.budget
        self._emit = emit
        self._keep_output = keep_output
        self._worker: Worker | None = None
        self._warm_up_ms: list[float] = []
        self._missed: set[str] = set()
        self._misses_in_a_row = 0
        self._input_lengths: set[int] = set()
        self._output_lengths: set[int] = set()
        self._declined: set[str] = set()
        self._last_worked = self._budget.spent_s
        self._doing: tuple[str, str | None] = ("start", None)

    @classmethod
    def unrecorded(cls, ready: ReadyVariant, context: RunContext) -> "MeasuredProcess":
        """Return a process that is started as a run's would be, for a trial or a profile."""
        identity = Process(id=0, variant=ready.label, round=0, caches="empty")
        return cls(ready, identity, context, emit=lambda event: None)

    def start(self, folder: Path) -> None:
        """Import, load, speak the first request and warm up."""
        ready, settings = self.ready, self._context.settings
        self._emit(self.identity)
        if ready.variant.checkout:
            ready.variant.checkout.clear_log()
        self._worker = self._context.workspace.start(ready.variant, [ready.form], folder)
        self._family = Family(self._worker.pid)
        self._memory = MemoryWatch(self._worker.pid, ready, settings.workers.memory_limit_bytes)
        self._probes = Probes(self._worker.pid, ready, self._context, self._emit)
        self.engine = EngineClient(self._worker, ready, settings.workers.timeout_s, self._poll)
        self._phase("import", self.engine.import_code)
        self._phase("load", self.engine.load)
        self.engine.seed(_FIRST_SEED + self.identity.round)
        first, *others = self._context.reserved
        self.speak(FIRST, first)
        self._phase("warm-up", self.engine.warm_up)
        for sentence in others:
            if not self._is_warm:
                self.speak(WARM_UP, sentence)
        self.record_evidence()

    def wake(self) -> None:
        """The GPU clocked down while this process waited, and only its first step would pay."""
        if self.ready.device.kind != "cpu":
            self._begin("exercise")
            self._memory.begin_step()
            self.engine.exercise(_GPU_EXERCISE_S)
            self._memory.end_step(None)

    def take(self, turn: Turn) -> None:
        self.wake()
        for step in turn:
            # After a failure nobody knows what the backend has met, so what builds on it is off.
            if step.after in self._missed and step.after not in self.history:
                continue
            reserved = self._context.reserved
            spacer = next((name for name in reserved if name not in self._missed), reserved[0])
            earlier = primers(step, self.history, spacer)
            if all(self.attempt(PRIMER, sentence) for sentence in earlier):
                self.attempt(step.scenario, step.sentence, step.visit)

    def attempt(
        self, scenario: str, sentence: str, visit: int = 0, ask: Ask | None = None
    ) -> Output | None:
        """Speak the sentence, unless it is beyond the backend's limits."""
        if sentence not in self._declined:
            try:
                return self.speak(scenario, sentence, visit, ask)
            except Declined as refusal:
                self._declined.add(sentence)
                reason = self._context.scrubber.log(str(refusal))[:LONGEST_REASON]
                self._emit(Skip(process=self.identity.id, sentence=sentence, reason=reason))
        return None

    def speak(
        self, scenario: str, sentence: str, visit: int = 0, ask: Ask | None = None
    ) -> Output | None:
        """Return None if the request failed. `ask` takes the place of the plain request."""
        self._begin(scenario, sentence)
        prepared = self._context.utterances[sentence].prepared
        began, others_cpu_s = self._budget.spent_s, self._family.cpu_s()
        self._memory.begin_step()
        try:
            with self._probes.reading() as values:
                spoken, output = ask() if ask else self.engine.synthesize(self._inputs(sentence))
        except RequestFault as fault:
            self._count(fault, scenario, sentence, visit)
            return None
        cpu_ms = max(0.0, self._family.cpu_s() - others_cpu_s) * 1000
        cpu_ms += 0 if self.ready.host.worker_is_client else spoken.cpu_ms
        self._misses_in_a_row = 0
        timing, flaw = spoken.timing, find_flaw(output)
        text = self._context.utterances[sentence].sentence.text
        outline = None if flaw else outline_of(output)
        is_audible = output.kind == "audio" and not flaw
        sample = Sample(
            process=self.identity.id,
            scenario=scenario,
            sentence=sentence,
            ms=timing.ms,
            output_length=output.values.size,
            output_rate=output.rate,
            input_seen=prepared.length in self._input_lengths,
            output_seen=output.values.size in self._output_lengths,
            at_s=round(began - self._context.opened_s, 3),
            idle_ms=round((began - self._last_worked) * 1000, 1),
            memory=self._memory.end_step(timing.allocator, timing.child_peak),
            flaw=flaw,
            silence=sum(outer_silence(output.values, output.rate)) if is_audible else None,
            counts=timing.counts,
            visit=visit,
            prefill_ms=spoken.prefill_ms,
            steps=spoken.steps,
            chunks=pack(spoken.chunks),
            values=values,
            audible=None if flaw else first_audible(output),
            outline=self._context.outlines.of(self.label, sentence, text, outline),
            cpu_ms=round(cpu_ms, 2) if self.ready.host.is_started_by_run else None,
        )
        if self._keep_output:
            self._keep_output(self.label, sample, output)
        self._emit(sample)
        self._context.observer.timed(self.label, scenario, timing.ms)
        self.history.append(sentence)
        if scenario in (FIRST, WARM_UP):
            self._warm_up_ms.append(timing.ms)
        if scenario == WARM_UP:
            self.warm_up_paces.append(timing.ms / 1000 / max(1, prepared.length))
        self._input_lengths.add(prepared.length)
        self._output_lengths.add(output.values.size)
        self._last_worked = self._budget.spent_s
        return output

    def under_load(
        self, plan: LevelPlan, inputs: list[list[Any]], folder: Path
    ) -> tuple[Played, Memory]:
        self._begin("under load")
        self._memory.begin_step()
        played = self.engine.under_load(plan, inputs, folder)
        self.engine.worker.has_failed |= any(request.reason for request in played.requests)
        return played, self._memory.end_step(None)

    def alone(self, sentence: str, inputs: list[Any]) -> Output:
        """Speak for grading only. Its text is no longer new, so its time is not recorded."""
        self._begin("grading", sentence)
        return self.engine.synthesize(inputs)[1]

    def time_alone(self, text: str) -> float:
        """Return the milliseconds for a text that is not the plan's, or 0 if it was refused."""
        self._begin("looking for a cache")
        try:
            return self.engine.synthesize([text])[0].timing.ms
        except (RequestFault, Declined):
            return 0

    def follow(self, sentence: str, teacher: Steps, target: Path) -> None:
        self._begin("teacher forcing", sentence)
        self.engine.follow(self._inputs(sentence)[0], teacher, target)

    def record_evidence(self, *, audit: bool = False) -> None:
        self._begin("evidence")
        audit_input = self._inputs(self._context.reserved[0])[0]
        reply = self.engine.evidence(audit_input if audit else None)
        # A fallback comes first: with a clean-looking record cut short here, it would count.
        if reply.evidence.fallback:
            raise WorkerFault("fallback", reply.evidence.fallback)
        evidence = self._public(reply.evidence)
        if checkout := self.ready.variant.checkout:
            if why_not := checkout.why_not_own(self.engine.worker.pid):
                raise WorkerFault("fallback", why_not)
            evidence.details["files_of_revision"] = len(checkout.own_code())
        warnings = () if self.ready.variant.takes_text else reply.warnings
        self._emit(
            EvidenceEvent(
                process=self.identity.id,
                evidence=evidence,
                audited=audit,
                warnings=tuple(self._context.scrubber.log(w)[:LONGEST_REASON] for w in warnings),
                memory_notes=self._memory.notes(),
            )
        )

    def close(self, *, gracefully: bool = False) -> None:
        if self._worker:
            self._worker.close(gracefully=gracefully)

    def fail(self, fault: WorkerFault) -> Failure:
        if worker := self._worker:
            worker.has_failed = True
            worker.close()
        if (checkout := self.ready.variant.checkout) and (trespass := checkout.trespass()):
            fault = WorkerFault("fallback", trespass)
        scrub = self._context.scrubber.log
        return Failure(
            variant=self.label,
            round=self.identity.round,
            status=fault.status,
            phase=self._doing[0],
            sentence=self._doing[1],
            reason=scrub(str(fault))[:LONGEST_REASON],
            log=scrub(worker.log_tail()) if worker else "",
        )

    @property
    def busy_ms(self) -> float:
        """How long the step that is under way has taken, or 0 if there is none."""
        return self._worker.busy_s * 1000 if self._worker else 0.0

    @property
    def _is_warm(self) -> bool:
        """Two requests that took about as long show no one-off cost. Only a cheap third is made."""
        times = self._warm_up_ms
        return len(times) > 1 and min(times) > max(_CHEAP_MS, max(times) / _ALIKE)

    def _begin(self, step: str, sentence: str | None = None) -> None:
        self._doing = (step, sentence)
        self._context.show(f"{self.label}: {step_name(step)}")

    def _poll(self) -> None:
        self._probes.poll()
        self._memory.poll()

    def _inputs(self, sentence: str) -> list[Any]:
        return self.ready.variant.inputs(self._context.utterances[sentence])

    def _count(self, fault: RequestFault, scenario: str, sentence: str, visit: int) -> None:
        self._emit(
            Miss(
                process=self.identity.id,
                scenario=scenario,
                sentence=sentence,
                kind=fault.kind,
                reason=self._context.scrubber.log(str(fault))[:LONGEST_REASON],
                visit=visit,
            )
        )
        self._missed.add(sentence)
        self._misses_in_a_row += 1
        patience = _MOST_MISSES_IN_A_ROW if self.history else len(self._context.reserved)
        if self._misses_in_a_row >= patience:
            raise WorkerFault("failed", f"{patience} requests in a row failed. {fault}")

    def _phase(self, name: Literal["import", "load", "warm-up"], do: Callable[[], Timing]) -> None:
        self._begin(name)
        self._memory.begin_step()
        timing = do()
        memory = self._memory.end_step(timing.allocator)
        self._emit(
            Phase(
                process=self.identity.id,
                name=name,
                ms=timing.ms,
                memory=memory,
                counts=timing.counts,
            )
        )
        self._last_worked = self._budget.spent_s

    def _public(self, evidence: Evidence) -> Evidence:
        def scrubbed(values: dict[str, OptionValue]) -> dict[str, OptionValue]:
            scrub = self._context.scrubber.option
            return {k: scrub(k, v) if isinstance(v, str) else v for k, v in values.items()}

        return replace(
            evidence,
            settings=scrubbed(evidence.settings),
            details=scrubbed(evidence.details),
            notes=tuple(map(self._context.scrubber.prose, evidence.notes)),
        )
