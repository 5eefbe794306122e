"""Every request as a row of CSV."""

import csv
import io
from collections.abc import Iterator, Sequence

from bench._analysis.durations import StockDurations
from bench._analysis.grouping import group
from bench._analysis.measures import scored_values
from bench._record.events import Level, LoadRequest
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


def render(records: Sequence[Record]) -> str:
    """Plugins' measures follow the fixed columns."""
    keys = list(dict.fromkeys(m.key for record in records for m in record.header.measures))
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow([*_COLUMNS, *map(_cell, keys)])
    for record in records:
        for row in _rows(record, keys):
            writer.writerow([*map(_cell, row), *[""] * (len(_COLUMNS) + len(keys) - len(row))])
    return text.getvalue()


def _rows(record: Record, keys: Sequence[str]) -> Iterator[list[object]]:
    header, logs = record.header, group(record)
    durations = StockDurations(header, logs)
    for log in logs:
        kind = header.weights.kind if header.weights else None
        variant: list[object] = [header.run_id, header.settings.model, kind, log.label, log.status]
        scored = scored_values(log)
        if not log.samples:
            yield variant
        for process in log.processes:
            for sample in (*process.samples, *process.shape_probe):
                sentence = header.sentences[sample.sentence]
                values = (
                    scored[sample.sentence] if sample.scenario == NOVEL else {}
                ) | sample.values
                yield [
                    *variant,
                    *(process.identity.round + 1, sample.process, sample.scenario),
                    *(sample.sentence, sentence.text, sample.ms),
                    *(sample.output_length / sample.output_rate, durations.seconds(sample)),
                    *(sentence.input_length, sample.output_length, sample.output_seen),
                    *(sample.flaw, sample.memory.rss, sample.memory.device),
                    sample.first_chunk_ms,
                    None if log.info.takes_text else sentence.text_ms,
                    *(sample.memory.resident, sample.longest_wait_ms),
                    *(sample.prefill_ms, sample.steps, None),
                    *(sample.playback or (None, None))[:2],
                    *map(values.get, keys),
                ]
            for miss in process.misses:
                row = [*variant, process.identity.round + 1, miss.process, miss.scenario]
                row += [miss.sentence, header.sentences[miss.sentence].text]
                yield [*row, *[None] * (_COLUMNS.index("failure") - len(row)), miss.kind]
        for level in log.levels:
            for request in level.requests:
                cells = _under_load(level, request, header)
                yield [*variant, *map(cells.get, _COLUMNS[len(variant) :])]


def _under_load(level: Level, request: LoadRequest, header: Header) -> dict[str, object]:
    cells: dict[str, object] = {"process": level.process, "scenario": LOAD}
    cells |= {"sentence": request.sentence, "text": header.sentences[request.sentence].text}
    cells |= {"listeners": level.listeners, "rate": level.rate, "due_s": request.due_s}
    if request.failure:
        return cells | {"failure": request.failure}
    heard = request.playback
    cells |= {"ms": request.ms, "audio_s": request.audio_s}
    return cells | {"audible_ms": heard.audible_ms, "stall_ms": heard.stall_ms}


def _cell(value: object) -> object:
    if not isinstance(value, str):
        return value
    text = printable(value)
    # A spreadsheet would run these as a formula.
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
