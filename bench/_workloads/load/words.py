"""The finding and the tables of a load test."""

import math
from collections.abc import Iterator

from bench._analysis.lists import counted, listed, tallied
from bench._analysis.notes import Kind, Note
from bench._api.attainment import ENOUGH_REQUESTS, WANTED_SHARE, is_shown_short
from bench._report.backend import Backend
from bench._report.blocks import Block, Paragraph, Table
from bench._report.summary import Summary
from bench._report.text import MISSING, duration, optional, size
from bench._workloads.load.figures import LevelFigures, LoadFigures
from bench._workloads.load.flags import FLAGS
from bench._workloads.load.settings import Load
from bench._workloads.standard.words import Chart, Presentation

_LEGEND = (
    "first sound: the median wait until sound is heard. pauses: the mean wait after that. "
    "audio/s: seconds of speech served each second."
)


class LoadPresentation(Presentation):
    command = "load"
    flags = FLAGS

    def work(self, summary: Summary) -> str:
        return f"levels of {summary.settings.workload_as(Load).level_s:g} s, with text"

    def finding(self, summary: Summary) -> str:
        if not (loads := summary.own_figures(LoadFigures)):
            return "No level of load was measured."
        ranked = sorted(loads, key=lambda label: _rank(loads[label]), reverse=True)
        told = "; ".join(_served(label, summary.backends[label], loads[label]) for label in ranked)
        return f"{told}. {_limits(summary)}"

    def advice(self, summary: Summary) -> str:
        loads = summary.own_figures(LoadFigures).values()
        if broken := [k for k, b in summary.backends.items() if b.fidelity.grade == "broken"]:
            return f"Find out why the audio of {listed(broken)} breaks."
        if any(load.ran_out_of_text for load in loads):
            return (
                "Text that was sent before may be answered faster, so it gives no figures. "
                "Give a larger --corpus, or ask for less with --duration or --listeners."
            )
        if failing := [load.levels[0] for load in loads if not load.highest_met]:
            if all(level.met_share is None for level in failing):
                return ""  # No limit was missed. A note says why there are no figures.
            is_unsure = any(map(_few_misses, failing))
            return "To be sure, raise --duration. " * is_unsure + (
                "Long sentences are heard later, so give --corpus text like yours. If your "
                "listeners would wait longer, raise --audible-limit or --stall-limit."
            )
        if any(load.capacity for load in loads):
            return "Plan for fewer than that: near the limit, waits grow quickly."
        return ""

    def tables(self, summary: Summary) -> list[Block]:
        tables = [
            Table(
                f"`{label}` under load. {self.title(summary)}",
                [
                    "a second" if summary.settings.workload_as(Load).rates else "listeners",
                    "requests",
                    "in time",
                    "first sound",
                    "pauses",
                    "failed",
                    "audio/s",
                    "memory",
                    summary.graded,
                ],
                [_row(level) for level in load.levels],
                figures=range(8),
            )
            for label, load in summary.own_figures(LoadFigures).items()
        ]
        return [*tables, Paragraph(_LEGEND)] if tables else []

    def charts(self, summary: Summary) -> Iterator[Chart]:
        load, loads = summary.settings.workload_as(Load), summary.own_figures(LoadFigures)
        x_label = "requests a second" if load.rates else "listeners"
        caption = "The 95th percentile of the requests that were answered. Dashes: the limit."
        for title, y_label, field, limit in (
            ("Time to sound", "first sound, ms", "audible_p95_ms", load.audible_limit_ms),
            ("Pauses", "pauses, ms", "stall_p95_ms", load.stall_limit_ms),
        ):
            if curves := {label: _curve(figures, field) for label, figures in loads.items()}:
                yield Chart(f"{title} against load", caption, x_label, y_label, curves, limit)

    def notes(self, summary: Summary) -> list[Note]:
        return [
            note
            for label, load in summary.own_figures(LoadFigures).items()
            for note in _notes(label, load)
        ]


def _limits(summary: Summary) -> str:
    load = summary.settings.workload_as(Load)
    return (
        f"To count as served, {WANTED_SHARE:.0%} of requests must be heard within "
        f"{load.audible_limit_ms:g} ms and pause for at most {load.stall_limit_ms:g} ms."
    )


def _rank(load: LoadFigures) -> float:
    best = load.highest_met
    return (best.listeners or best.rate or 0) if best else 0


def _served(label: str, backend: Backend, load: LoadFigures) -> str:
    best = load.highest_met
    above = load.levels[load.levels.index(best) + 1 :] if best else load.levels
    is_beaten = bool(above) and above[0].met_share is not None
    if load.capacity:
        count = counted(load.capacity, "listener")
        text = f"serves at least {count}" if load.may_be_higher else f"serves {count}"
    elif best:
        least = "at least " * load.ran_out_of_text
        text = f"serves {least}{_load(best)}" + (f" but not {_load(above[0])}" if is_beaten else "")
    elif is_beaten:
        text = (
            "cannot serve even one listener"
            if above[0].listeners == 1
            else f"cannot serve {_load(above[0])}"
        )
    else:
        text = "has no level with figures"
    if is_beaten and above[0].grade != "broken" and (missed := _few_misses(above[0])):
        few = f"{missed} of {counted(above[0].n, 'request')} missed the limits"
        text += f" (not certain: with {_load(above[0])}, {few}, which could be bad luck)"
    if broken := next((level for level in load.levels if level.grade == "broken"), None):
        text += f", and its audio is broken at {_load(broken)}"
    if load.ran_out_of_text:
        text += ", and the new text ran out before the test was over"
    if backend.status != "ok":
        text += f", and then ended ({backend.status})"
    return f"`{label}` {text}"


def _few_misses(level: LevelFigures) -> int:
    """Return how many requests missed the limits, if that could be bad luck. Otherwise, 0."""
    missed = round(level.n * (1 - (level.met_share or 0)))
    return 0 if is_shown_short(missed, level.n) else missed


def _load(level: LevelFigures) -> str:
    return (
        counted(level.listeners, "listener")
        if level.listeners
        else f"{level.rate:g} requests a second"
    )


def _row(level: LevelFigures) -> list[str]:
    return [
        f"{level.listeners or level.rate:g}",
        f"{level.n:,}",
        optional(level.met_share, ".1%"),
        duration(level.audible_median_ms),
        duration(level.stall_ms),
        f"{level.failed:,}",
        optional(level.audio_s_per_s),
        size(level.peak_rss_bytes),
        level.grade or MISSING,
    ]


def _curve(load: LoadFigures, field: str) -> list[tuple[float, float]]:
    points = ((level.listeners or level.rate or 0, getattr(level, field)) for level in load.levels)
    return [(x, ms) for x, ms in points if ms is not None]


def _notes(label: str, load: LoadFigures) -> Iterator[Note]:
    if (best := load.highest_met) and (share := best.least_met_share) is not None:
        yield Note(
            Kind.FEW_REQUESTS if share < WANTED_SHARE else Kind.ENOUGH_REQUESTS,
            label,
            load=_load(best),
            requests=counted(best.n, "request"),
            percent=math.floor(100 * share),
            enough=ENOUGH_REQUESTS,
        )
    for level in load.levels:
        if level.reason and not level.stale_texts:  # The finding tells of that.
            yield Note(Kind.LEVEL_UNMEASURED, label, load=_load(level), reason=level.reason)
        if level.is_reworded:
            yield Note(Kind.REWORDED, label)
    if failing := next((level for level in load.levels if level.failed), None):
        kinds, first = tallied(failing.failures), load.first_failure
        yield Note(Kind.FAILED_UNDER_LOAD, label, load=_load(failing), kinds=kinds, first=first)
    if abandoned := [f"{level.listeners}" for level in load.levels if level.is_abandoned]:
        yield Note(Kind.ABANDONED, label, counts=", ".join(abandoned))
    if graded := sum(level.graded for level in load.levels):
        yield Note(Kind.SCORED_UNDER_LOAD, label, outputs=counted(graded, "output"))
