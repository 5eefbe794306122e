"""Every figure of one run. As JSON, this is `bench report --format json`."""

import dataclasses
from collections.abc import Sequence
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from bench._analysis.comparison import with_baselines
from bench._analysis.crossover import Crossover, find_crossover
from bench._analysis.durations import StockDurations
from bench._analysis.fidelity import Grader
from bench._analysis.grouping import VariantLog, group
from bench._analysis.measures import summarize_measures
from bench._analysis.notes import Note
from bench._analysis.record_notes import record_notes
from bench._analysis.stats.ratio import DIFFERENT
from bench._api.measures import Measure
from bench._api.model import Weights
from bench._digest.digesting import make_digest
from bench._judge.ceilings import gate_ceilings
from bench._judge.judgement import Comparison, Judgement
from bench._judge.traffic import Traffic
from bench._record.header import Machine
from bench._record.record import Record
from bench._record.scenarios import COMPARED, NOVEL
from bench._record.settings import Ceiling, Settings
from bench._report.backend import Backend, summarize_backend
from bench._report.text import excerpt
from bench._suggest import unknown
from bench._workloads.standard.figures import Figures

_F = TypeVar("_F", bound=Figures)


class Summary(Struct, frozen=True):
    weights: Weights | None
    """First, so that "synthetic" or "random" is at the top here too."""
    model: str
    run_id: str
    started: str
    tool_version: str
    complete: bool
    edited: bool
    baseline: str | None
    min_effect: float
    backends: dict[str, Backend]
    judgement: Judgement
    record_notes: list[Note]
    """A report adds those that follow from the figures."""
    machine: Machine
    settings: Settings
    text_methods: tuple[str, ...]
    preparation_ms: dict[str, float]
    texts: dict[str, str]
    """The text of each sentence named above, where the record has it."""
    sampled: bool = False
    measures: tuple[Measure, ...] = ()
    crossovers: dict[str, Crossover] = {}

    @property
    def graded(self) -> str:
        """What a grade is of. A sampled model's is of its logits, and it may make no audio."""
        return "output" if self.sampled else "audio"

    def quoted(self, sentence: str | None) -> str:
        text = self.texts.get(sentence or "")
        return f"sentence {sentence}" if text is None else excerpt(text, 50)

    @property
    def streams(self) -> bool:
        return any(backend.times.streams for backend in self.backends.values())

    @property
    def has_fault(self) -> bool:
        """What a change is held against may speak badly: that is what a fix looks like."""
        limits = (self.judgement.slower, self.judgement.memory)
        is_gated = limits != (None, None) and self.comparisons
        return any(
            backend.has_fault
            for label, backend in self.backends.items()
            if backend.status != "ok"
            or not (backend.is_old_side or (is_gated and label == self.baseline))
        )

    @property
    def is_spoilt_by_a_cache(self) -> bool:
        """Whether the cached answers leave nothing to compare, or a lone backend no time."""
        measured = [backend for backend in self.backends.values() if backend.status == "ok"]
        has_pairs = any(comparison.scenario == NOVEL for comparison in self.comparisons)
        has_result = (
            has_pairs if measured[1:] else any(backend.times.novel.n for backend in measured)
        )
        return not has_result and any(backend.course.cached_answers for backend in measured)

    @property
    def names_a_winner(self) -> bool:
        """Whether its finding says that anything is faster than anything."""
        judgement = self.judgement
        return bool(self.crossovers or judgement.heard_otherwise) or any(
            c.mean_verdict in DIFFERENT or c.usual or judgement.otherwise_on_repeats(c.backend)
            for c in judgement.best_rivals
        )

    def own_figures(self, kind: type[_F]) -> dict[str, _F]:
        """By label. A backend that died, as of a leak or under load, may still have them."""
        return {k: b.own for k, b in self.backends.items() if isinstance(b.own, kind)}

    @property
    def comparisons(self) -> list[Comparison]:
        return [c for c in self.judgement.comparisons.values() if c.scenario in COMPARED]

    def comparison(self, label: str, scenario: str) -> Comparison | None:
        return self.judgement.comparisons.get((label, scenario))


def summarize(
    record: Record,
    min_effect: float | None = None,
    baseline: str | None = None,
    limits: tuple[float | None, float | None] = (None, None),
    ceilings: Sequence[tuple[Ceiling, float]] | None = None,
) -> Summary:
    """The last two replace the record's `--fail-slower`, `--fail-memory` and `--fail-above`."""
    header, logs = record.header, group(record)
    min_effect = header.settings.thresholds.min_effect if min_effect is None else min_effect
    durations = StockDurations(header, logs)
    grader = Grader(record, logs, durations)
    backends = {log.label: summarize_backend(log, header, durations, grader) for log in logs}
    measured = _led_by(baseline, [log for log in logs if log.status == "ok"])
    pairs = with_baselines(measured, baseline)
    if any(below.label != (log.baseline or logs[0].label) for below, log in pairs):
        # The planned baselines do not hold, and audio was held against them alone.
        backends = {
            label: replace(
                backend,
                variant=replace(backend.variant, baseline=None),
                fidelity=replace(backend.fidelity, baseline=None),
            )
            for label, backend in backends.items()
        }
    for label, figures in summarize_measures(header, measured, min_effect, baseline).items():
        backends[label] = replace(backends[label], measures=figures)
    by_label = {log.label: log for log in logs}
    named = {b.fidelity.worst_sentence for b in backends.values()}
    named |= {name for b in backends.values() for name, _ in b.fidelity.examples.values()}
    named |= {log.failure.sentence for log in logs if log.failure}
    own = (header.settings.thresholds.fail_slower, header.settings.thresholds.fail_memory)
    slower, memory = (b if a is None else a for a, b in zip(limits, own, strict=True))
    run = make_digest(record, logs, baseline)
    judgement = Judgement(run, Traffic(min_effect=min_effect), slower, memory, baseline)
    if limited := header.settings.thresholds.fail_above if ceilings is None else ceilings:
        gated = {k: b for k, b in backends.items() if b.status == "ok" and not b.is_old_side}
        found = gate_ceilings({label: b.gated_figures for label, b in gated.items()}, limited)
        found.tripped.extend(
            f"`{label}` cannot pass: {bar.why}."
            for label, bar in judgement.barred.items()
            if label in gated and bar.kind != "differs"
        )
        judgement = dataclasses.replace(judgement, ceilings=found)
    judgement = header.settings.workload.judge().judgement(judgement, header.settings)
    crossovers = {
        c.backend: find_crossover(header, by_label[c.baseline], by_label[c.backend], min_effect)
        for c in judgement.best_rivals
    }
    return Summary(
        weights=header.weights,
        model=header.settings.model,
        run_id=header.run_id,
        started=header.started,
        tool_version=header.tool_version,
        complete=record.complete,
        edited=record.edited,
        baseline=measured[0].label if measured else None,
        min_effect=min_effect,
        backends=backends,
        judgement=judgement,
        record_notes=list(record_notes(record, logs, has_chosen_baseline=baseline is not None)),
        machine=header.machine,
        settings=header.settings,
        text_methods=header.text_methods,
        preparation_ms=header.preparation_ms,
        texts={name: s.text for name, s in header.sentences.items() if name in named and s.text},
        sampled=header.sampled,
        measures=header.measures,
        crossovers={label: found for label, found in crossovers.items() if found},
    )


def _led_by(baseline: str | None, measured: list[VariantLog]) -> list[VariantLog]:
    if baseline is not None and baseline not in (labels := [log.label for log in measured]):
        raise unknown("measured backend", baseline, labels)
    return sorted(measured, key=lambda log: log.label != baseline)
