"""A run as pyperf suites. Each of its values is one process's mean over the corpus."""

import io
import statistics
from collections.abc import Iterator
from typing import Any

import pyperf

from bench._analysis.grouping import ProcessLog, VariantLog, group
from bench._analysis.measures import measure_totals
from bench._api.errors import InputError
from bench._record.file_names import file_label
from bench._record.header import Header
from bench._record.record import Record
from bench._record.scenarios import COLD, WARM
from bench._report.escaping import printable


def suites_by_file(record: Record) -> dict[str, str]:
    """Return one suite for each backend, with the same names, as `pyperf compare_to` needs."""
    header = record.header
    return {
        f"{file_label(header, log.label)}.json": _dump(list(_benchmarks(header, log, "")))
        for log in _measured(record)
    }


def single_suite(record: Record) -> str:
    logs = _measured(record)
    return _dump([b for log in logs for b in _benchmarks(record.header, log, f"{log.label}: ")])


def _measured(record: Record) -> list[VariantLog]:
    logs = [log for log in group(record) if log.status == "ok"]
    if not logs:
        raise InputError("That run measured nothing.", "`bench report` says why.")
    return logs


def _benchmarks(header: Header, log: VariantLog, prefix: str) -> Iterator[Any]:
    # In the name, since pyperf's tables show no metadata and it compares by name.
    kind = header.weights.kind if header.weights else "real"
    suffix = "" if kind == "real" else f" ({kind})"
    described = {"backend": log.label, "model": header.settings.model, "weights": kind}
    described |= {"cpu_model_name": header.machine.cpu, "platform": header.machine.system}
    values = [_values(process) for process in log.processes if not process.identity.restart]
    units = {**dict.fromkeys((*WARM, COLD), "second"), "peak-rss": "byte"}
    for measure in header.measures:
        # pyperf has no other unit for a plain number, and takes only positive values.
        units[measure.key] = "integer"
        totals = measure_totals(measure.key, [log])[log.label].values()
        values += ({measure.key: total / count} for count, total in totals if total > 0)
    for name, unit in units.items():
        metadata = described | {"name": prefix + name + suffix, "unit": unit}
        metadata = {key: printable(text).strip() for key, text in metadata.items() if text.strip()}
        runs = [
            pyperf.Run([found[name]], metadata=metadata, collect_metadata=False)
            for found in values
            if name in found
        ]
        if runs:
            yield pyperf.Benchmark(runs)


def _values(process: ProcessLog) -> dict[str, float]:
    values = {
        scenario: statistics.fmean(ms) / 1000
        for scenario in WARM
        if (ms := [sample.ms for sample in process.samples if sample.scenario == scenario])
    }
    if process.is_cold and (parts := process.start_ms()):
        values[COLD] = sum(parts.values()) / 1000
    memories = [phase.memory for phase in process.phases] + [s.memory for s in process.samples]
    if peak := max((memory.rss or 0 for memory in memories), default=0):
        values["peak-rss"] = peak
    return values


def _dump(benchmarks: list[Any]) -> str:
    text = io.StringIO()
    pyperf.BenchmarkSuite(benchmarks).dump(text)
    return text.getvalue()
