"""One page for one run or many. It loads nothing, and runs no script."""

import io
import wave
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bench._analysis.durations import StockDurations
from bench._analysis.grouping import VariantLog, group
from bench._analysis.heard import heard_ms
from bench._analysis.memory import MEMORY_KINDS
from bench._analysis.stats.crossings import lowest_crossings
from bench._record.events import Sample
from bench._record.file_names import audio_name
from bench._record.record import Record
from bench._record.scenarios import HEARD, NOVEL
from bench._report.backend import Backend
from bench._report.blocks import Notes
from bench._report.documents import provenance
from bench._report.documents.finding import finding
from bench._report.documents.run import comment_document
from bench._report.formats.html import markup, plots
from bench._report.summary import Summary

_MAX_CLIP_BYTES = 16 << 20


@dataclass(frozen=True)
class ShownRun:
    record: Record
    summary: Summary
    audio_folder: Path


def render_page(runs: Sequence[ShownRun], problems: Sequence[str] = ()) -> str:
    body = [markup.render([Notes(problems), *([_contents(runs)] if len(runs) > 1 else [])])]
    body += (
        part for number, run in enumerate(runs, 1) for part in _section(run, number, len(runs))
    )
    return markup.page("bench report", body)


def _contents(runs: Sequence[ShownRun]) -> Notes:
    return Notes(
        [
            f"Run {number}, {_title(run.summary)}: {finding(run.summary)}"
            for number, run in enumerate(runs, 1)
        ]
    )


def _title(summary: Summary) -> str:
    kind = summary.weights.kind if summary.weights else "real"
    used = (backend.variant.device for backend in summary.backends.values())
    devices = (device for device in used if device and device.kind != "cpu")
    hardware = provenance.device_name(next(devices, None)) or provenance.processor(summary.machine)
    has_model = not all(backend.variant.takes_text for backend in summary.backends.values())
    subject = summary.model if has_model else "Text to speech"
    return f"{subject}{'' if kind == 'real' else f' ({kind})'} on {hardware}"


def _section(run: ShownRun, number: int, count: int) -> Iterator[str]:
    blocks = comment_document(run.summary)
    after_notes = 1 + max(i for i, block in enumerate(blocks) if isinstance(block, Notes))
    prefix = f"Run {number}: " * (count > 1)
    yield f"<h2>{prefix}{markup.escape(_title(run.summary))}</h2>"
    yield markup.render(blocks[:after_notes])
    yield from _plots(run)
    if run.summary.baseline:
        yield from _listening(run.record, run.summary, run.audio_folder)
    yield markup.render(blocks[after_notes:])


def _plots(run: ShownRun) -> Iterator[str]:
    every, presentation = group(run.record), run.summary.settings.workload.presentation()
    if timelines := list(presentation.timelines(run.summary)):
        yield markup.grid(markup.figure(t.title, t.caption, plots.lanes(t)) for t in timelines)
        return
    charts = list(presentation.charts(run.summary))
    measured = [
        log
        for log in every
        if log.status == "ok" or (charts and run.summary.backends[log.label].own)
    ]
    # Past the palette's end two backends would share a colour, so they start a new set of plots.
    for start in range(0, len(measured), len(plots.COLOURS)):
        logs = dict(zip(plots.COLOURS, measured[start:], strict=False))
        backends = {ink: run.summary.backends[log.label] for ink, log in logs.items()}
        keys = (
            f'<li><i style="background:{i}"></i>{markup.escape(g.label)}</li>'
            for i, g in logs.items()
        )
        yield f'<ul class="legend">{"".join(keys)}</ul>'
        if charts:
            inks = {log.label: ink for ink, log in logs.items()}
            yield markup.grid(
                markup.figure(c.title, c.caption, plots.draw(c, inks)) for c in charts
            )
            continue
        figures = [
            *_quality_figures(run.summary, backends),
            markup.figure(
                "Latency of each request",
                "Filled: a length that was new to the process. Hollow: one that it had met.",
                plots.requests_in_order(logs),
            ),
            markup.figure(
                "Latency against length",
                "Filled: a new sentence. Hollow: its repeat.",
                plots.latency_by_length(logs, StockDurations(run.record.header, every)),
            ),
        ]
        if run.summary.streams:
            figures += _playback_figure(logs)
        means = {
            ink: (b.times.novel.mean_ms, b.times.revisit.mean_ms)
            for ink, b in backends.items()
            if b.times.novel.mean_ms and b.times.revisit.mean_ms
            if logs[ink].label not in run.summary.judgement.barred
        }
        if means and run.summary.settings.workload.analysis().revisits_novel_sentences:
            crossings = lowest_crossings(list(means.values()))
            rates = [f"{rate:.1%}" for rate, _ in crossings]
            crossing = f"changes at {', '.join(rates)}" if rates else "never changes"
            caption = (
                f"From the mean times of new text and later repeats. The fastest {crossing}. "
                "bench decide says how much of that is more than chance."
            )
            image = plots.cost_by_repeat_rate(means, crossings)
            figures.append(markup.figure("Cost against repeat rate", caption, image))
        uses = {ink: backend.memory for ink, backend in backends.items()}
        figures += (
            markup.figure(kind.plot, "", plots.memory_by_phase(uses, kind.key))
            for kind in MEMORY_KINDS
            if kind.plot and any(getattr(use, kind.key) for use in uses.values())
        )
        yield markup.grid(figures)


def _quality_figures(summary: Summary, backends: Mapping[str, Backend]) -> Iterator[str]:
    for measure in (each for each in summary.measures if each.tolerance):
        points = {
            ink: (backend.times.novel.rtf, mean)
            for ink, backend in backends.items()
            if backend.times.novel.rtf and (mean := backend.measures[measure.key].mean) is not None
        }
        if points:
            caption = f"Quicker is further left, and {measure.better} is predicted to sound better."
            image = plots.quality_against_time(points, measure.title)
            yield markup.figure("Quality against time", caption, image)


def _playback_figure(logs: Mapping[str, VariantLog]) -> Iterator[str]:
    novel = {ink: log.by_scenario[NOVEL] for ink, log in logs.items()}
    shared = [key for key in next(iter(novel.values())) if all(key in n for n in novel.values())]

    def wait_ms(key: tuple[int, str]) -> float:
        return sum(heard_ms(own[key], name) or 0 for own in novel.values() for name in HEARD)

    if shared:
        worst = max(shared, key=wait_ms)
        yield markup.figure(
            "Chunks against playback",
            "The new sentence with the longest waits. Steps: audio that has come. Dashes: audio "
            "played, flat in a pause. Dot: the first audible sound.",
            plots.chunks_against_playback({ink: own[worst] for ink, own in novel.items()}),
        )


@dataclass(frozen=True)
class _Clip:
    wav: bytes
    samples: NDArray[np.float64]
    rate: int


def _listening(record: Record, summary: Summary, folder: Path) -> Iterator[str]:
    """Players and spectrograms for each backend's worst sentence, beside all the others'."""
    measured = {label: b.fidelity for label, b in summary.backends.items() if b.status == "ok"}
    worst = (each.worst_sentence for each in measured.values() if each.grade != "matches")
    header, played = record.header, {sample.sentence for sample in record.all(Sample)}
    has_model = not all(variant.takes_text for variant in header.variants)
    has_reference = has_model or header.settings.checks.reference_backend
    usual = [name for name in header.plan.scored if name in played][:1]
    for sentence in dict.fromkeys([*filter(None, worst), *usual]):
        captions: dict[str | None, str] = {None: ""} if has_reference else {}
        for label, found in measured.items():
            is_worst = found.worst_sentence == sentence or found.grade == "matches"
            captions[label] = ", ".join([found.word or "", *found.deviations]) if is_worst else ""
        paths = {label: folder / audio_name(record.header, sentence, label) for label in captions}
        clips = {label: clip for label, path in paths.items() if (clip := _read_clip(path))}
        if not clips:
            continue
        text = record.header.sentences[sentence].text or sentence
        seconds = max(len(clip.samples) / clip.rate for clip in clips.values()) or 1
        yield f"<h3>Listen</h3><p>{markup.escape(text)}</p>"
        yield markup.grid(
            markup.figure(
                "reference" if label is None else label,
                captions[label],
                plots.spectrogram(clip.samples, clip.rate, seconds),
                f'<audio controls src="{markup.data_url("audio/wav", clip.wav)}"></audio>',
            )
            for label, clip in clips.items()
        )


def _read_clip(path: Path) -> _Clip | None:
    """Embed only what is really a WAV file of the kind that `--save-audio` writes."""
    try:
        if not path.is_file() or path.stat().st_size > _MAX_CLIP_BYTES:
            return None
        data = path.read_bytes()
        with wave.open(io.BytesIO(data)) as wav:
            if (wav.getnchannels(), wav.getsampwidth()) != (1, 2) or not wav.getframerate():
                return None
            samples = np.frombuffer(wav.readframes(wav.getnframes()), dtype="<i2") / 32768
            return _Clip(data, samples, wav.getframerate())
    except (OSError, EOFError, ValueError, RuntimeError, wave.Error):
        return None
