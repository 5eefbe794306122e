"""Plays a load test's levels. The variants take turns, on the same schedule and texts."""

import itertools
import statistics
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from bench._analysis.lists import counted
from bench._api.attainment import ENOUGH_REQUESTS
from bench._plan.rewording import Rewording
from bench._plan.turns import balanced
from bench._record.chunks import pack
from bench._record.events import Level, LoadRequest
from bench._runner.measure.context import ReadyVariant, RunContext
from bench._runner.measure.ledger import Ledger
from bench._runner.measure.measured_process import MeasuredProcess
from bench._runner.measure.pool import WorkerPool, settle
from bench._runner.observer import Progress
from bench._runner.process.faults import LONGEST_REASON
from bench._worker.generator import UNANSWERED, LevelPlan, Served
from bench._workloads.load.capacity import Bracket, is_met
from bench._workloads.load.grading import against_alone, with_faults
from bench._workloads.load.plan import MOST_LEVELS, MOST_REQUESTS
from bench._workloads.load.settings import Load
from bench._workloads.standard.play import Player

_CHARACTERS_A_SECOND = 15
_LEAST_DRAIN_S = 5
_REST_S = 0.5
"""Before each level: a server may hold a slot for a moment after its last answer."""
_GRADED = {"none": 0, "few": 5, "all": 100}
_LONGEST_CONFIRMATION = 3
"""In levels' lengths."""


@dataclass(frozen=True, order=True)
class _Step:
    is_confirmation: bool
    listeners: int = 0
    rate: float = 0

    def __str__(self) -> str:
        if self.rate:
            return f"{self.rate:g} requests a second"
        return counted(self.listeners, "listener") + ", to confirm" * self.is_confirmation


@dataclass
class _Deck:
    sentences: Sequence[str]
    dealt: int = 0

    def from_here(self) -> list[str]:
        start = self.dealt % len(self.sentences)
        return [*self.sentences[start:], *self.sentences[:start]]


class LoadPlayer(Player):
    def after_rounds(self, context: RunContext, ledger: Ledger) -> None:
        if context.variants:
            Levels(context, ledger).play()


class Levels:
    def __init__(self, context: RunContext, ledger: Ledger) -> None:
        self._variants, self._context = context.variants, context
        self._ledger, self._observer = ledger, context.observer
        self._load = context.settings.workload_as(Load)
        header = ledger.writer.header
        self._sent_before = {v.label: set(v.sent_before) for v in header.variants}
        sent = set().union(*self._sent_before.values())
        self._deck = _Deck(sorted(header.plan.under_load, key=sent.__contains__))
        # With a seed that the user chose, another machine may have sent the same sentences.
        is_own = context.settings.text.seed_is_open
        self._own_texts = context.setup.corpus.generated if is_own else frozenset()
        self._pool = WorkerPool(context, ledger)
        self._played: dict[ReadyVariant, list[Level]] = defaultdict(list)

    def play(self) -> None:
        self._observer.progress("", Progress())  # Nobody knows how long a search will take.
        for index, (step, variants) in enumerate(self._steps()):
            if index == MOST_LEVELS * len(self._variants) or not self._ledger.writer.has_room:
                break
            plan, deck = self._plan(step, index, variants), self._deck
            # Variants may share a cache, and must then not share their texts.
            is_apart, used = self._own_texts and any(map(self._has_cache, variants)), 0
            for ready in balanced(variants, index):
                deck.dealt += used if is_apart else 0
                last = self._turn(ready, step, plan, deck)
                used = last if is_apart else max(used, last)
            deck.dealt += used
            self._ledger.writer.sync()
        self._pool.close_all()

    def _steps(self) -> Iterator[tuple[_Step, list[ReadyVariant]]]:
        """Yield the lowest level that any variant wants next, and all that want it."""
        load = self._load
        listed = [_Step(False, listeners=n) for n in load.listeners]
        listed += (_Step(False, rate=rate) for rate in load.rates)
        while True:
            wanting = defaultdict(list)
            for ready in (each for each in self._variants if each.label not in self._ledger.failed):
                levels = self._played[ready]
                if levels and levels[-1].is_stale:
                    continue
                if listed[len(levels) :]:
                    wanting[listed[len(levels)]].append(ready)
                elif load.is_search and (
                    wanted := Bracket.of(levels, load, ready.host).next_step()
                ):
                    wanting[_Step(wanted[1], wanted[0])].append(ready)
            if not wanting:
                return
            yield min(wanting), wanting[min(wanting)]

    def _plan(self, step: _Step, index: int, variants: Sequence[ReadyVariant]) -> LevelPlan:
        load, settings, utterances = self._load, self._context.settings, self._context.utterances
        seconds = load.level_s
        if step.is_confirmation:
            earlier = (level for ready in variants for level in self._played[ready])
            fewest = min(
                len(level.requests) for level in earlier if level.listeners == step.listeners
            )
            seconds *= min(max(1, 1.1 * ENOUGH_REQUESTS / fewest), _LONGEST_CONFIRMATION)
        lengths = (len(utterances[name].sentence.text) for name in self._deck.sentences)
        return LevelPlan(
            listeners=step.listeners or None,
            rate=step.rate or None,
            seconds=seconds,
            stagger_s=min(statistics.fmean(lengths) / _CHARACTERS_A_SECOND, seconds / 4),
            drain_s=max(_LEAST_DRAIN_S, load.level_s),
            repeat_rate=load.repeat_rate,
            seed=f"{settings.text.seed} {index}",
            most_requests=MOST_REQUESTS,
            audible_limit_ms=load.audible_limit_ms,
            stall_limit_ms=load.stall_limit_ms,
            may_abandon=self._load.is_search,
            # A sampled model says the same text differently each time.
            kept_outputs=0
            if self._context.setup.model.is_sampled
            else _GRADED[settings.checks.fidelity],
        )

    def _turn(self, ready: ReadyVariant, step: _Step, plan: LevelPlan, deck: _Deck) -> int:
        """Return how many texts it used."""
        with self._pool.guarding(ready):
            if ready not in self._pool.live:
                self._start(ready)
            self._observer.stage(f"{ready.label}: {step}")
            level, used = self._level(self._pool.live[ready], step, plan, deck)
            self._ledger.emit(level)
            self._played[ready].append(level)
            met = sum(is_met(request, self._load) for request in level.requests)
            told = f"{met} of {len(level.requests)} requests met the limits"
            self._observer.say(
                f"{ready.label}: {step}: {'the new text ran out' if level.is_stale else told}"
            )
            return used
        return 0

    def _start(self, ready: ReadyVariant) -> None:
        if self._ledger.alternating:  # The round found that the variants cannot wait side by side.
            self._pool.close_all()
        self._observer.stage(f"{ready.label}: starting")
        self._pool.clear_caches([ready])
        self._pool.start(ready)

    def _level(
        self, process: MeasuredProcess, step: _Step, plan: LevelPlan, deck: _Deck
    ) -> tuple[Level, int]:
        sentences, folder = deck.from_here(), self._context.workspace.new_folder()
        unused = len(sentences) - deck.dealt
        inputs, reworded = self._inputs(process, sentences, unused, plan)
        time.sleep(_REST_S)
        with self._pool.watching_machine([process.ready]):
            played, memory = process.under_load(plan, inputs, folder)
        if any(request.failure == UNANSWERED for request in played.requests):
            # Its backlog would be charged to the next level.
            self._pool.close(process.ready, gracefully=False)
            self._start(process.ready)
        alone = self._pool.live[process.ready]
        kept = {
            (sentences[text % len(sentences)], folder / f"{text}.npz"): inputs[text % len(inputs)]
            for text in played.kept
        }
        graded = against_alone(kept, alone, self._context, self._ledger.writer.header.sentences)
        alone.record_evidence()
        settle(alone)

        def recorded(request: Served) -> LoadRequest:
            sentence, (text, *_) = (
                sentences[request.text % len(sentences)],
                inputs[request.text % len(inputs)],
            )
            if not process.ready.variant.takes_text:
                text = self._context.utterances[sentence].sentence.text
            return LoadRequest(
                sentence=sentence,
                outline=self._context.outlines.of(process.label, sentence, text, request.outline),
                due_s=round(request.due_s, 6),
                sent_ms=request.sent_ms and round(request.sent_ms, 3),
                chunks=pack(request.chunks),
                rate=request.rate,
                audible=request.audible,
                failure=request.failure,
                is_stale=request.text >= unused and request.text not in reworded,
            )

        reason = next((request.reason for request in played.requests if request.reason), "")
        level = Level(
            process=process.identity.id,
            listeners=plan.listeners,
            rate=plan.rate,
            seconds=round(played.seconds, 3),
            requests=tuple(map(recorded, played.requests)),
            worker_cores=round(played.cores, 3),
            memory=memory,
            is_abandoned=played.is_abandoned,
            is_confirmation=step.is_confirmation,
            is_reworded=any(request.text in reworded for request in played.requests),
            first_failure=self._context.scrubber.log(reason)[:LONGEST_REASON],
            graded=graded,
        )
        level = with_faults(level, self._ledger.writer.snapshot())
        return level, 1 + max((request.text for request in played.requests), default=-1)

    def _has_cache(self, ready: ReadyVariant) -> bool:
        return any(probe.is_hit for probe in self._ledger.cache_probes[ready.label])

    def _inputs(
        self, process: MeasuredProcess, names: Sequence[str], unused: int, plan: LevelPlan
    ) -> tuple[list[list[Any]], set[int]]:
        """Return each request's inputs, and which were reworded, since a cache might hold them."""
        header, variant = self._ledger.writer.header, process.ready.variant
        utterances = [self._context.utterances[name] for name in names]
        if not variant.may_keep_answers:
            return list(map(variant.inputs, utterances)), set()
        has_cache, sent = self._has_cache(process.ready), self._sent_before[variant.label]
        texts, slots = [u.sentence.text for u in utterances], range(plan.most_requests)
        old = {
            n
            for n in slots
            if n >= unused or names[n] in sent or (has_cache and texts[n] not in self._own_texts)
        }
        reword, seed = Rewording(texts), (header.run_id, process.identity.id, plan.seed)
        outlines = zip(slots, itertools.cycle(texts))
        return [[reword(text, (seed, n)) if n in old else text] for n, text in outlines], old
