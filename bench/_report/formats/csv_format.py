"""Every request as a row of CSV."""

import csv
import io
from collections.abc import Iterator, Mapping, Sequence

from bench._analysis.durations import StockDurations
from bench._analysis.grouping import group
from bench._analysis.measures import scored_values
from bench._api.playback import Playback
from bench._record.events import LoadRequest, Sample
from bench._record.header import Header
from bench._record.record import Record
from bench._record.scenarios import LOAD, NOVEL
from bench._report.escaping import printable

_COLUMNS = (
    *("run", "model", "weights", "backend", "status", "round", "process", "scenario"),
    *("sentence", "text", "ms", "audio_s", "stock_audio_s", "input_length", "output_length"),
    *("shape_seen", "flaw", "peak_rss_bytes", "peak_device_bytes"),
    *("first_audio_ms", "text_ms", "resident_bytes", "longest_gap_ms", "prefill_ms", "steps"),
    *("failure", "audible_ms", "stall_ms", "listeners", "rate", "due_s"),
)


_Row = dict[str, object]


def render(records: Sequence[Record]) -> str:
    """Plugins' measures follow the fixed columns."""
    keys = list(dict.fromkeys(m.key for record in records for m in record.header.measures))
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow([*_COLUMNS, *map(_cell, keys)])
    for record in records:
        for row, measured in _rows(record):
            writer.writerow(map(_cell, [*map(row.get, _COLUMNS), *map(measured.get, keys)]))
    return text.getvalue()


def _rows(record: Record) -> Iterator[tuple[_Row, Mapping[str, object]]]:
    """Yield the fixed columns of each request, and its plugins' measures."""
    header, logs = record.header, group(record)
    durations = StockDurations(header, logs)
    for log in logs:
        variant: _Row = {
            "run": header.run_id,
            "model": header.settings.model,
            "weights": header.weights.kind if header.weights else None,
            "backend": log.label,
            "status": log.status,
        }
        scored = scored_values(log)
        if not log.samples:
            yield variant, {}
        for process in log.processes:
            where = variant | {"round": process.identity.round + 1, "process": process.identity.id}
            for sample in (*process.samples, *process.shape_probe):
                row = where | _asked(sample.scenario, sample.sentence, header) | _timed(sample)
                sentence = header.sentences[sample.sentence]
                row["stock_audio_s"] = durations.seconds(sample)
                row["input_length"] = sentence.input_length
                row["text_ms"] = None if log.info.takes_text else sentence.text_ms
                scores = scored[sample.sentence] if sample.scenario == NOVEL else {}
                yield row, scores | sample.values
            for miss in process.misses:
                asked = _asked(miss.scenario, miss.sentence, header)
                yield where | asked | {"failure": miss.kind}, {}
        for level in log.levels:
            load = {"process": level.process, "listeners": level.listeners, "rate": level.rate}
            for request in level.requests:
                asked = _asked(LOAD, request.sentence, header)
                yield variant | load | asked | _under_load(request), {}


def _asked(scenario: str, sentence: str, header: Header) -> _Row:
    return {"scenario": scenario, "sentence": sentence, "text": header.sentences[sentence].text}


def _timed(sample: Sample) -> _Row:
    return _heard(sample.playback) | {
        "ms": sample.ms,
        "audio_s": sample.output_length / sample.output_rate,
        "output_length": sample.output_length,
        "shape_seen": sample.output_seen,
        "flaw": sample.flaw,
        "peak_rss_bytes": sample.memory.rss,
        "peak_device_bytes": sample.memory.device,
        "resident_bytes": sample.memory.resident,
        "first_audio_ms": sample.first_chunk_ms,
        "longest_gap_ms": sample.longest_wait_ms,
        "prefill_ms": sample.prefill_ms,
        "steps": sample.steps,
    }


def _under_load(request: LoadRequest) -> _Row:
    row: _Row = {"due_s": request.due_s, "failure": request.failure}
    if request.failure:
        return row
    return row | _heard(request.playback) | {"ms": request.ms, "audio_s": request.audio_s}


def _heard(playback: Playback | None) -> _Row:
    return {"audible_ms": playback.audible_ms, "stall_ms": playback.stall_ms} if playback else {}


def _cell(value: object) -> object:
    if not isinstance(value, str):
        return value
    text = printable(value)
    # A spreadsheet would run these as a formula.
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
