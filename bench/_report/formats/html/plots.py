"""The plots of a run. No label is drawn in them: the page's legend names the colours."""

import io
from collections.abc import Mapping, Sequence

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import (
    FuncFormatter,
    LogLocator,
    MaxNLocator,
    NullFormatter,
    PercentFormatter,
)

from bench._analysis.durations import StockDurations
from bench._analysis.grouping import VariantLog
from bench._analysis.memory import PHASES, MemoryUse
from bench._analysis.stats.ratio import Floats
from bench._record.events import Sample
from bench._record.scenarios import NOVEL, REPEAT
from bench._report.formats.html.markup import data_url
from bench._workloads.soak.figures import Curve
from bench._workloads.standard.words import Chart, Lanes

# Okabe and Ito's palette, which stays distinct under colour blindness.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#8c8c8c")
_OF_LANES = ("#000000", "#0072b2", "#009e73", "#8c8c8c", "#d55e00")
_MOST_VECTOR_POINTS, _MOST_LABELS = 2000, 8


def requests_in_order(logs: Mapping[str, VariantLog]) -> str:
    """`logs` is keyed by colour, as in the other plots."""
    axes = _axes("request, in order", "latency, ms")
    for ink, log in logs.items():
        numbered = list(enumerate(log.samples, 1))
        _points(axes, ink, [(n, s.ms) for n, s in numbered if not s.output_seen], filled=True)
        _points(axes, ink, [(n, s.ms) for n, s in numbered if s.output_seen], filled=False)
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    return _finish(axes, [sample.ms for log in logs.values() for sample in log.samples])


def latency_by_length(logs: Mapping[str, VariantLog], durations: StockDurations) -> str:
    def points(samples: Mapping[tuple[int, str], Sample]) -> list[tuple[float, float]]:
        return [(seconds, s.ms) for s in samples.values() if (seconds := durations.seconds(s))]

    axes, shown = _axes("audio, s", "latency, ms"), []
    for ink, log in logs.items():
        for scenario in (NOVEL, REPEAT):
            found = points(log.by_scenario.get(scenario, {}))
            _points(axes, ink, found, filled=scenario == NOVEL)
            shown += [ms for _, ms in found]
    axes.set_xlim(0, axes.get_xlim()[1] * 1.03)
    return _finish(axes, shown)


def quality_against_time(points: Mapping[str, tuple[float, float]], title: str) -> str:
    axes = _axes("RTF", title)
    for ink, (rtf, quality) in points.items():
        axes.plot(rtf, quality, "o", color=ink, markersize=8)
    axes.set_xscale("log")
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda rtf, _: f"{rtf:g}"))
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.margins(0.15)
    return _image(axes, "svg", "image/svg+xml")


def cost_by_repeat_rate(means: Mapping[str, tuple[float, float]], crossings: Curve) -> str:
    """`means` holds the novel and the revisit mean of each backend."""
    axes = _axes("share of requests that are repeats", "mean time, ms")
    for ink, ends in means.items():
        axes.plot([0, 1], ends, color=ink)
    for rate, ms in crossings:
        axes.plot(rate, ms, "o", color="black", markersize=5, clip_on=False)
        side = -1 if rate > 0.5 else 1
        axes.annotate(
            f"{rate:.1%}",
            (rate, ms),
            xytext=(8 * side, 36),
            textcoords="offset points",
            horizontalalignment="right" if side < 0 else "left",
            arrowprops={"arrowstyle": "-", "linewidth": 0.6},
        )
    axes.set_xlim(0, 1)
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    return _finish(axes, [])


def memory_by_phase(uses: Mapping[str, MemoryUse], field: str) -> str:
    axes, width = _axes("", "peak, MiB"), 0.8 / len(uses)
    for index, (ink, use) in enumerate(uses.items()):
        peaks = [(getattr(use.by_phase.get(phase), field, None) or 0) / 2**20 for phase in PHASES]
        axes.bar(np.arange(len(PHASES)) - 0.4 + (index + 0.5) * width, peaks, width, color=ink)
    axes.set_xticks(range(len(PHASES)), PHASES)
    return _finish(axes, [])


def chunks_against_playback(samples: Mapping[str, Sample]) -> str:
    """A player stalls wherever its line meets the steps of what has come."""
    axes = _axes("since the request, s", "audio, s")
    for ink, sample in samples.items():
        chunks = [(chunk.ms, chunk.length or 0) for chunk in sample.arrivals]
        chunks = chunks or [(sample.ms, sample.output_length)]
        came = np.cumsum([0, *(length for _, length in chunks)]) / sample.output_rate
        played, end_s = [], 0.0
        for (ms, _), before, after in zip(chunks, came, came[1:], strict=False):
            start_s = max(ms / 1000, end_s)
            end_s = start_s + after - before
            played += [(start_s, before), (end_s, after)]
        arrivals = [0, *(ms / 1000 for ms, _ in chunks), end_s]
        axes.step(arrivals, [*came, came[-1]], where="post", color=ink, linewidth=1.4)
        axes.plot(*zip(*played, strict=True), color=ink, linestyle="--", linewidth=1)
        if sample.playback and (audible_ms := sample.playback.audible_ms) is not None:
            _points(
                axes,
                ink,
                [(audible_ms / 1000, (sample.audible or 0) / sample.output_rate)],
                filled=True,
            )
    axes.set_xlim(left=0)
    return _finish(axes, [])


def draw(chart: Chart, inks: Mapping[str, str]) -> str:
    """Draw the curves of those labels that have an ink."""
    axes = _axes(chart.x_label, chart.y_label)
    curves = {inks[label]: curve for label, curve in chart.curves.items() if label in inks}
    for ink, curve in curves.items():
        axes.plot([x for x, _ in curve], [y for _, y in curve], "o-", color=ink, markersize=3)
    axes.set_xlim(left=0)
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    if chart.limit is None:
        return _finish(axes, [])
    axes.axhline(chart.limit, color="black", linestyle="--", linewidth=0.8)
    return _finish(axes, [chart.limit, *(y for curve in curves.values() for _, y in curve)])


def lanes(timeline: Lanes) -> str:
    axes = _axes("since the first piece of text, s", "", height=2.2)
    for place, (spans, ink) in enumerate(zip(timeline.spans.values(), _OF_LANES, strict=False)):
        moments = [start / 1000 for start, end in spans if start == end]
        axes.vlines(moments, place - 0.3, place + 0.3, ink, linewidth=0.6)
        bars = [(start / 1000, (end - start) / 1000) for start, end in spans if start < end]
        axes.broken_barh(bars, (place - 0.3, 0.6), color=ink, linewidth=0.4)
    axes.set_yticks(range(len(timeline.spans)), list(timeline.spans))
    axes.set(xlim=(0, timeline.end_ms / 1000), ylim=(len(timeline.spans) - 0.5, -0.5))
    return _image(axes, "svg", "image/svg+xml")


def over_commits(
    commits: Sequence[str],
    unit: str,
    measured: Mapping[int, float],
    chained: Mapping[int, float],
    links: Sequence[tuple[int, int]],
    steps: Sequence[int],
) -> str:
    """All but the first two are by place among the commits."""
    axes, (ink, warning, *_, grey) = _axes("", unit), COLOURS
    _points(axes, grey, list(measured.items()), filled=False)
    for link in links:
        axes.plot(link, [chained[place] for place in link], "o-", color=ink, markersize=3)
    for place in steps:
        axes.axvline(place, color=warning, linewidth=1.2, zorder=0)
    labelled = steps[:_MOST_LABELS] or range(0, len(commits), 1 + len(commits) // _MOST_LABELS)
    places = sorted({0, *labelled, len(commits) - 1})
    axes.set_xticks(places, [commits[place] for place in places], rotation=45, fontsize=8)
    top = 1.1 * max(1e-9, *measured.values(), *chained.values()) + (unit == "faults")
    axes.set_ylim(-0.02 * top, top)
    return _image(axes, "svg", "image/svg+xml")


def spectrogram(samples: Floats, rate: int, seconds: float) -> str:
    """Scales are fixed, so that a change of gain or length shows between two of them."""
    axes = _axes("s", "kHz", height=2.0)
    dither = np.random.default_rng(0).normal(0, 1e-7, max(len(samples), 1024))
    dither[: len(samples)] += samples
    axes.specgram(dither, NFFT=512, noverlap=384, Fs=rate, cmap="magma", vmin=-115, vmax=-35)
    axes.yaxis.set_major_formatter(FuncFormatter(lambda hz, _: f"{hz / 1000:g}"))
    axes.set_xlim(0, seconds)
    axes.grid(False)
    return _image(axes, "jpeg", "image/jpeg")


def _axes(x_label: str, y_label: str, height: float = 2.9) -> Axes:
    axes = Figure(figsize=(4.6, height), layout="constrained").add_subplot()
    axes.set(xlabel=x_label, ylabel=y_label, axisbelow=True)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", color="#e5e7eb")
    return axes


def _points(axes: Axes, ink: str, points: Sequence[tuple[float, float]], *, filled: bool) -> None:
    axes.plot(
        [x for x, _ in points],
        [y for _, y in points],
        "o",
        color=ink,
        markerfacecolor=ink if filled else "none",
        markersize=4,
        markeredgewidth=0.8,
        alpha=0.8,
        rasterized=len(points) > _MOST_VECTOR_POINTS,
    )


def _finish(axes: Axes, values: Sequence[float]) -> str:
    """A wide range of values gets a log scale; any other starts at zero."""
    if values and max(values) > 20 * min(values) > 0:
        axes.set_yscale("log")
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 3)))
        axes.yaxis.set_major_formatter(FuncFormatter(lambda ms, _: f"{ms:g}"))
        axes.yaxis.set_minor_formatter(NullFormatter())
    else:
        axes.set_ylim(0, axes.get_ylim()[1] * 1.05)
    return _image(axes, "svg", "image/svg+xml")


def _image(axes: Axes, file_format: str, media_type: str) -> str:
    image, figure = io.BytesIO(), axes.get_figure()
    assert isinstance(figure, Figure)
    with mpl.rc_context({"svg.hashsalt": "bench"}):
        figure.savefig(image, format=file_format, dpi=160)
    return data_url(media_type, image.getvalue())
