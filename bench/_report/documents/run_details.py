"""The tables behind a run's finding."""

from typing import NamedTuple

from bench._analysis.fidelity import FidelityFigures
from bench._analysis.latency import Latency, Start
from bench._analysis.memory import MEMORY_KINDS, PHASES
from bench._analysis.names import plain_name
from bench._record.scenarios import COLD, COMPARED, NOVEL, RESTART, SEEN_SHAPE
from bench._report.backend import Backend
from bench._report.blocks import Block, Table
from bench._report.documents import provenance
from bench._report.documents.export import footprint_blocks
from bench._report.summary import Summary
from bench._report.text import MISSING, RTF_MEANING, assignments, duration, optional, size


class _Measure(NamedTuple):
    key: str
    spec: str
    meaning: str


_MEASURES = {
    "logits": _Measure("logit_correlation", ".4f", "their correlation, 1 if alike"),
    "top token": _Measure("token_agreement", ".1%", "how often both rank the same one first"),
    "wave": _Measure("correlation", ".3f", "the waveforms' correlation, which decides no grade"),
    "spectrum": _Measure("spectral_correlation", ".3f", "the spectra's correlation, 1 if alike"),
    "off by": _Measure("spectral_distance_db", ".1f", "the spectra's distance in dB"),
    "at worst": _Measure("local_distance_db", ".1f", "that distance in the worst 0.2 s"),
    "gain": _Measure("gain_db", "+.1f", "in dB"),
    "length": _Measure("length_ratio", ".3f", "as a ratio"),
}


def figures(summary: Summary) -> list[Block]:
    measured = {label: b for label, b in summary.backends.items() if b.status == "ok"}
    programs = {label: b.runtime.programs for label, b in measured.items() if b.runtime.programs}
    return [
        _latencies(measured),
        _costs(measured),
        _starts(measured),
        _counts(measured),
        _memory(measured),
        *(block for label, found in programs.items() for block in footprint_blocks(found, label)),
        _fidelity(measured),
    ]


def environment(summary: Summary) -> list[str]:
    machine, weights = summary.machine, summary.weights
    lines = [
        f"Run {summary.run_id}, started {summary.started}",
        f"{machine.system} {machine.architecture}, {provenance.processor(machine)}, "
        f"{size(machine.memory_bytes)}",
        f"Variables: {assignments(machine.environment) or 'none of note'}",
    ]
    if weights:
        outside = ", ".join(f"{k} {duration(ms)}" for k, ms in summary.preparation_ms.items())
        methods = {"text": "+".join(summary.text_methods)} if summary.text_methods else {}
        lines += [
            f"Weights: {weights.source}, SHA-256 {weights.sha256}",
            f"Inputs: {assignments(weights.details | methods) or 'as given'}",
            f"Preparation, in no other figure: {outside}",
        ]
    if text_ms := max((b.times.novel.text_ms or 0 for b in summary.backends.values()), default=0):
        lines.append(f"Turning text into phonemes, likewise: {duration(text_ms)} for a sentence")
    for label, backend in summary.backends.items():
        variant = backend.variant
        if evidence := backend.runtime.evidence:
            facts = evidence.settings | evidence.details | variant.environment | variant.artifact
            lines.append(f"`{label}` ran with {assignments(facts)}")
        if variant.device and variant.device.kind != "cpu":
            reasons = backend.memory.reasons.items()
            lines += (f"`{label}` has no {key}: {why}" for key, why in reasons if "device" in key)
        lines += (f"`{label}` warned: {warning}" for warning in backend.runtime.runtime_warnings)
    return lines


def _latencies(backends: dict[str, Backend]) -> Table:
    def row(label: str, name: str, latency: Latency) -> list[str]:
        tails = {"p99": latency.p99_ms, "p95": latency.p95_ms, "p90": latency.p90_ms}
        tail = next((f"{name} {duration(ms)}" for name, ms in tails.items() if ms), MISSING)
        times = map(duration, (latency.median_ms, latency.mean_ms, latency.max_ms))
        return [label, name, str(latency.n), *times, tail, optional(latency.rtf)]

    rows = []
    for label, backend in backends.items():
        for scenario in (name for name in COMPARED if name != COLD):
            latency = backend.times.latency(scenario)
            if latency.n:
                rows.append(row(label, plain_name(scenario), latency))
            if scenario == SEEN_SHAPE and latency.n:
                rows.append(
                    row(label, "the first of each length", backend.times.seen_shape_anchors)
                )
            if scenario == NOVEL and len(latency.by_length) > 1:
                rows += (row(label, f"new, {k}", part) for k, part in latency.by_length.items())
    columns = ["backend", "what", "n", "median", "mean", "max", "tail", "RTF"]
    return Table(
        f"Requests (n counts them; RTF is {RTF_MEANING})",
        columns,
        rows,
        figures=range(2, 8),
    )


def _costs(backends: dict[str, Backend]) -> Table:
    novel = {label: backend.times.novel for label, backend in backends.items()}
    rows = [
        [label, duration(each.fixed_ms), duration(each.ms_per_s)]
        for label, each in novel.items()
        if each.fixed_ms is not None
    ]
    columns = ["backend", "fixed cost", "for each second of speech"]
    return Table(
        "A new sentence's time, split by a fitted line", columns, rows, figures=range(1, 3)
    )


def _starts(backends: dict[str, Backend]) -> Table:
    def cells(start: Start) -> list[str]:
        parts = (start.import_ms, start.load_ms, start.first_ms, start.warmup_ms, start.total_ms)
        return [str(start.n), *map(duration, parts)]

    rows = [
        [label, name, *cells(start)]
        for label, backend in backends.items()
        for name, start in ((COLD, backend.times.cold), (RESTART, backend.times.restart.start))
        if start.n
    ]
    columns = ["backend", "start", "n", "import", "load", "first", "warm-up", "total"]
    caption = "Starts (medians). A restart keeps its caches on disk. first: the first request"
    return Table(caption, columns, rows, figures=range(2, 8))


def _counts(backends: dict[str, Backend]) -> Table:
    found = [
        (label, when, c) for label, b in backends.items() for when, c in b.runtime.counts.items()
    ]
    names = list(dict.fromkeys(name for *_, counts in found for name in counts.totals))
    rows = [
        [
            label,
            plain_name(when),
            str(counts.n),
            *(f"{counts.totals.get(name, 0):.0f}" for name in names),
        ]
        for label, when, counts in found
    ]
    columns = ["backend", "during", "n", *(name.replace("_", " ") for name in names)]
    caption = "What the backends did (totals over n starts or requests)"
    return Table(caption, columns, rows, figures=range(2, len(columns)))


def _memory(backends: dict[str, Backend]) -> Table:
    rows = [
        [
            label,
            kind.title,
            *(size(getattr(b.memory.by_phase.get(p), kind.key, None)) for p in PHASES),
        ]
        for label, b in backends.items()
        for kind in MEMORY_KINDS
        if getattr(b.memory, kind.key)
    ]
    caption = "Peak memory in each part of a start, and in the requests after it (steady)"
    return Table(caption, ["backend", "memory", *PHASES], rows, figures=range(2, 7))


def _fidelity(backends: dict[str, Backend]) -> Table:
    noise = next(filter(None, (backend.fidelity.noise for backend in backends.values())), None)
    graded: list[tuple[str, str, FidelityFigures]] = (
        [("reference", "itself", noise)] if noise else []
    )
    for label, backend in backends.items():
        pairs = (("reference", backend.fidelity), ("baseline", backend.fidelity.baseline))
        graded += ((label, against, found) for against, found in pairs if found and found.grade)
    shown = {
        column: measure
        for column, measure in _MEASURES.items()
        if any(getattr(found, measure.key) is not None for *_, found in graded)
    }
    rows = [
        [label, against, str(found.grade)]
        + [optional(getattr(found, measure.key), measure.spec) for measure in shown.values()]
        for label, against, found in graded
    ]
    columns = ["backend", "against", "grade", *shown]
    legend = "".join(f". {column}: {measure.meaning}" for column, measure in shown.items())
    caption = f"How close the output is, at its worst{legend}"
    return Table(caption, columns, rows, figures=range(3, len(columns)))
