"""Everything that happens before the clock starts."""

import itertools
import statistics
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from bench._api.cache import Cache
from bench._api.errors import BenchError, InputError
from bench._api.model import Artifact, Sentence, Weights
from bench._corpus.corpus import sentence_id
from bench._plan.draw import draw_plan
from bench._plan.pool import Pool, Utterance, spread_by_length
from bench._plan.replay import draw_replay
from bench._plan.setup import Setup
from bench._plan.size import Size, asked_size, fit_budget, fit_corpus
from bench._plan.soak import draw_soak
from bench._plan.variants import Variant
from bench._record.header import Inspection, Plan
from bench._record.privacy import Scrubber
from bench._record.scenarios import REPEAT
from bench._runner.measure.context import ReadyVariant, RunContext
from bench._runner.observer import Observer
from bench._runner.prepare.checks import BackendCheck, check_backends, prime_page_cache
from bench._runner.prepare.export import Exports, exported_programs
from bench._runner.prepare.inspection import inspect
from bench._runner.prepare.model_client import ModelClient
from bench._runner.prepare.pilot import measure_pace
from bench._runner.prepare.reference import Reference, Rendering
from bench._runner.prepare.stopwatch import Stopwatch
from bench._runner.process.worker import WorkerFault
from bench._runner.process.workspace import Workspace

# The reference may be far slower than the backends for which --timeout was chosen.
_LEAST_REFERENCE_TIMEOUT_S = 600


@dataclass
class Preparation:
    setup: Setup
    workspace: Workspace
    cache: Cache
    observer: Observer
    is_inspecting: bool = True
    checks: dict[Variant, BackendCheck] = field(default_factory=dict)
    artifacts: dict[Variant, Artifact] = field(default_factory=dict)
    ready: list[ReadyVariant] = field(default_factory=list)
    weights: Weights | None = None
    plan: Plan = field(default_factory=Plan)
    utterances: dict[str, Utterance] = field(default_factory=dict)
    references: dict[str, Rendering] = field(default_factory=dict)
    corpus_lengths: list[int] = field(default_factory=list)
    inspections: dict[str, Inspection] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    stopwatch: Stopwatch = field(default_factory=Stopwatch)
    began: float = field(default_factory=time.monotonic)

    def carry_out(self, stored_plan: Plan | None = None) -> None:
        """Fill in the fields. With no variant able to run, stop before fetching anything."""
        setup = self.setup
        for line in setup.corpus.account():
            self.observer.say(line)
        self.notes += setup.corpus.remarks
        self.observer.stage("Checking backends")
        checked = [*setup.variants, *filter(None, [setup.reference])]
        timeout_s = setup.settings.timeout_s
        self.checks = check_backends(checked, setup.model.packages, self.workspace, timeout_s)
        if not any(self.checks[variant].device for variant in setup.variants):
            return
        self.observer.stage(f"Preparing {setup.model.name}")
        with self.workspace.preparer(setup.model) as worker:
            model = ModelClient(worker, setup.model, self.observer, self.stopwatch)
            self.weights = model.open(setup.model_options, self.cache)
            self._gather_artifacts(model, checked, self.weights)
            if not self.ready:
                return
            self._tell_of_dropped_defaults()
            if stored_plan:
                self._recall(model, stored_plan)
            else:
                self._draw(model)
        with self.stopwatch.timing("reference"):
            self._render_reference(self.weights)
        if self.is_inspecting and not stored_plan:
            self._inspect_programs()
        artifacts = {ready.variant: ready.artifact for ready in self.ready}
        prime_page_cache(artifacts, setup.model, self.workspace, timeout_s)

    def scrubber(self) -> Scrubber:
        if not self.setup.corpus.is_private or self.setup.settings.record_text:
            return Scrubber(options=self.setup.private_values)
        utterances = self.utterances.values()
        return Scrubber(
            (s for u in utterances for s in _strings([u.sentence.text, u.prepared.parts])),
            self.setup.private_values,
        )

    def _gather_artifacts(
        self, model: ModelClient, variants: Sequence[Variant], weights: Weights
    ) -> None:
        exports = Exports(self.setup, weights, self.cache, self.workspace, self.observer)
        for variant in variants:
            check = self.checks[variant]
            if check.device is None:
                continue
            try:
                artifact = model.provide(variant)
                if variant.spec.export:
                    with self.stopwatch.timing("export"):
                        example = model.example(self.setup.reserved)
                        artifact = exports.added_to(artifact, variant, example)
                self.artifacts[variant] = artifact
            except WorkerFault as fault:
                self.checks[variant] = BackendCheck(
                    None,
                    check.versions,
                    fault.cause,
                    fault.remedy,
                    is_fault=True,
                    status=fault.status,
                )
                continue
            if variant is not self.setup.reference:
                form = self.setup.model.forms[variant.spec.form]
                self.ready.append(ReadyVariant.of(variant, form, artifact, check.device))

    def _inspect_programs(self) -> None:
        for ready in self.ready:
            variant = ready.variant
            if variant.spec.export and variant.spec.export.inspector:
                files = exported_programs(ready.artifact)
                # A variant that fails here fails again in its own worker, where that is recorded.
                with suppress(WorkerFault):
                    self.inspections[ready.label] = inspect(
                        files, variant, self.setup.settings, self.workspace, self.observer
                    )

    def _tell_of_dropped_defaults(self) -> None:
        defaults = self.setup.variants if self.setup.optional else []
        dropped = {v.label: self.checks[v] for v in defaults if self.checks[v].unavailable}
        if declined := [label for label, check in dropped.items() if not check.is_fault]:
            self.observer.say(f"Not available here: {', '.join(declined)}. See `bench doctor`.")
        for label, check in dropped.items():
            if check.is_fault:
                self._note(f"`{label}` was left out. {check.unavailable}")

    def _draw(self, model: ModelClient) -> None:
        settings, corpus = self.setup.settings, self.setup.corpus
        reserved = _all_spoken(model, self.setup.reserved.sentences)
        spread = spread_by_length(corpus.sentences, settings.seed)
        # Predicting a length costs a few percent of a request: too much for a soak's thousands.
        prepare = model.prepare_without_lengths if settings.soak_s else model.prepare
        pool = Pool(corpus.sentences if settings.replay else spread, prepare, taken=reserved)
        wanted = asked_size(settings)
        if settings.budget_s:
            wanted = self._size_for_budget(pool, reserved, settings.budget_s)
        usable = len(list(itertools.islice(pool, wanted.total)))
        for note in pool.notes(corpus.name):
            self._note(note)
        if settings.soak_s and usable:  # It is bounded from above only.
            size = Size(1, usable)
        else:
            size = fit_corpus(settings, usable, corpus.name, wanted)
        if size != wanted:
            self._note(f"{corpus.name} has {usable} usable sentences, enough for {size}.")
        if settings.soak_s:
            self.plan, self.utterances = draw_soak(pool, reserved, size, settings)
        elif settings.replay:
            self.plan, self.utterances = draw_replay(pool, corpus, reserved, size, settings)
        else:
            limit = self.setup.model.search_limit
            self.plan, self.utterances = draw_plan(pool, reserved, size, settings, limit)
        self._note_changes_to_text()
        self.corpus_lengths = sorted(filter(None, (u.stock_length for u in pool.ready[:1000])))
        labels = ", ".join(ready.label for ready in self.ready)
        self.observer.say(f"Plan: {self._work(size)} for {labels}")

    def _work(self, size: Size) -> str:
        if soak_s := self.setup.settings.soak_s:
            return f"up to {size.sentences:,} requests or {soak_s / len(self.ready):,g} s each"
        replayed = sum(len(round_.replay) for round_ in self.plan.rounds)
        return f"{size}, {replayed:,} requests in the log's order," if replayed else str(size)

    def _note_changes_to_text(self) -> None:
        changes = Counter(c for u in self.utterances.values() for c in u.prepared.changes)
        for change, count in changes.items():
            self._note(f"In {count:,} of the run's sentences, {change}.")

    def _size_for_budget(self, pool: Pool, reserved: list[Utterance], budget_s: float) -> Size:
        settings, corpus = self.setup.settings, self.setup.corpus
        mean = statistics.fmean(len(sentence.text) for sentence in corpus.sentences)
        candidates = list(itertools.islice(pool, 16))
        if not candidates:
            return Size(1, 1)
        typical = min(candidates, key=lambda u: abs(len(u.sentence.text) - mean))
        if any(not ready.host.is_started_by_run for ready in self.ready):
            pool.ready.remove(typical)  # A server that outlives the pilot has then met it.
        self.observer.stage("Timing a pilot, to size the run")
        utterances = {utterance.id: utterance for utterance in (*reserved, typical)}
        context = RunContext(
            settings, self.workspace, utterances, tuple(u.id for u in reserved), Scrubber()
        )
        pace = measure_pace(self.ready, context, typical.id)
        # What is still to come outside the rounds, the reference above all, costs about one.
        left = budget_s - (time.monotonic() - self.began) - pace.seconds(Size(1, 1), [REPEAT])
        size = fit_budget(settings, len(corpus.sentences), pace, left)
        if pace.seconds(size, settings.scenarios or ()) > left:
            self._note(f"Even {size} will overrun the budget. --quick does less in each round.")
        return size

    def _recall(self, model: ModelClient, plan: Plan) -> None:
        known = (*self.setup.reserved.sentences, *self.setup.corpus.sentences)
        by_id = {sentence_id(sentence): sentence for sentence in known}
        if not set(plan.sentence_ids()) <= by_id.keys():
            raise InputError(
                f"{self.setup.corpus.name} no longer holds every sentence of that run.",
                "Name the original with --corpus, or start a new run.",
            )
        spoken = _all_spoken(model, [by_id[name] for name in plan.sentence_ids()])
        self.plan, self.utterances = plan, {utterance.id: utterance for utterance in spoken}

    def _render_reference(self, weights: Weights) -> None:
        variant, settings = self.setup.reference, self.setup.settings
        if variant is None:
            return
        check = self.checks[variant]
        try:
            if check.unavailable:
                raise WorkerFault("unavailable", check.cause, check.remedy)
            reference = Reference(
                variant, check.versions, self.artifacts[variant], self.setup.model, weights
            )
            self.references = reference.render(
                (self.utterances[name] for name in self.plan.scored),
                self.cache,
                self.workspace,
                self.observer,
                max(settings.timeout_s, _LEAST_REFERENCE_TIMEOUT_S),
            )
        except WorkerFault as fault:
            cause = f"The reference, {variant.label}, could not be rendered. {fault.cause}"
            if settings.reference:
                raise BenchError(cause, fault.remedy or "Choose another --reference.") from fault
            self._note(cause)

    def _note(self, text: str) -> None:
        self.notes.append(text)
        self.observer.say(text)


def _all_spoken(model: ModelClient, sentences: Sequence[Sentence]) -> list[Utterance]:
    results = model.prepare(sentences)
    for result in results:
        if isinstance(result, str):
            raise BenchError(f"The model refused a sentence that the run needs: {result}.")
    return [result for result in results if not isinstance(result, str)]


def _strings(data: object) -> Iterator[str]:
    if isinstance(data, str):
        yield data
    elif isinstance(data, dict | list):
        for item in data.values() if isinstance(data, dict) else data:
            yield from _strings(item)
