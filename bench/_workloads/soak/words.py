"""The finding and the tables of a soak."""

from collections.abc import Iterator

from bench._analysis.notes import Kind, Note
from bench._record.header import Status
from bench._report.blocks import Table
from bench._report.summary import Summary
from bench._report.text import MISSING, duration, figure, judged_ratio, size, times
from bench._workloads.soak.figures import Growth, SoakFigures
from bench._workloads.soak.flags import FLAGS
from bench._workloads.standard.words import Chart, Presentation


class SoakPresentation(Presentation):
    command = "soak"
    flags = FLAGS

    def work(self, summary: Summary) -> str:
        return "new sentences"

    def finding(self, summary: Summary) -> str:
        return " ".join(
            _finding(label, soak, summary.backends[label].status)
            for label, soak in summary.own_figures(SoakFigures).items()
        )

    def advice(self, summary: Summary) -> str:
        verdicts = {
            g.verdict
            for soak in summary.own_figures(SoakFigures).values()
            for g in soak.memory.values()
        }
        if "leak" in verdicts:
            return "Until the leak is mended, restart its process before memory runs out."
        return "For an answer, raise --requests and --duration." if "undecided" in verdicts else ""

    def tables(self, summary: Summary) -> list[Table]:
        soaks = summary.own_figures(SoakFigures)
        memory = [
            [label, kind, size(g.first_bytes), size(g.last_bytes), _pace(g), g.verdict]
            for label, soak in soaks.items()
            for kind, g in soak.memory.items()
        ]
        latency = [
            [
                label,
                f"{soak.requests:,}",
                *map(duration, (soak.latency.early_ms, soak.latency.late_ms)),
                judged_ratio(soak.latency),
                summary.backends[label].fidelity.word or MISSING,
            ]
            for label, soak in soaks.items()
        ]
        return [
            Table(
                f"Memory, with its growth in the second half: {self.title(summary)}",
                ["backend", "memory", "at first", "at last", "KiB a request", "verdict"],
                memory,
                figures=range(2, 5),
            ),
            Table(
                "Median latency in the first and the last quarter, with 95% intervals",
                ["backend", "requests", "at first", "at last", "ratio", summary.graded],
                latency,
                figures=range(1, 4),
            ),
        ]

    def charts(self, summary: Summary) -> Iterator[Chart]:
        soaks = summary.own_figures(SoakFigures)
        caption = "A leak is a straight line to the end. A cache bends and goes flat."
        for kind in dict.fromkeys(kind for soak in soaks.values() for kind in soak.memory):
            curves = {
                label: [(request, size / 2**20) for request, size in soak.memory[kind].curve]
                for label, soak in soaks.items()
                if kind in soak.memory
            }
            yield Chart(f"Memory over the soak: {kind}", caption, "request", "memory, MiB", curves)
        if curves := {label: soak.latency.curve for label, soak in soaks.items()}:
            caption = "Each point is the median of the requests around it."
            yield Chart("Latency over the soak", caption, "request", "latency, ms", curves)

    def notes(self, summary: Summary) -> Iterator[Note]:
        for label, soak in summary.own_figures(SoakFigures).items():
            for kind, growth in soak.memory.items():
                if growth.reason:
                    yield Note(Kind.MEMORY_UNDECIDED, label, memory=kind, reason=growth.reason)
                if growth.verdict == "leak":
                    yield Note(Kind.LEAK_OR_CACHE, label)
            has_ended = summary.complete and summary.backends[label].status == "ok"
            if has_ended and not soak.reached_the_count:
                yield Note(Kind.TIME_LIMIT, label, duration=duration(soak.seconds * 1000))


def _finding(label: str, soak: SoakFigures, status: Status) -> str:
    parts = [_of_memory(kind, growth) for kind, growth in soak.memory.items()]
    parts = parts or ["has no memory figures"]
    if soak.latency.verdict == "slower":
        parts.append(f"ends {times(soak.latency.ratio)}× slower than it began")
    if status != "ok":
        parts.append(f"ended early ({status}) after {soak.requests:,} requests")
    return f"`{label}` {', and '.join(parts)}."


def _of_memory(kind: str, growth: Growth) -> str:
    memory = "memory" if kind == "host" else "GPU memory"
    return {
        "leak": f"leaks {figure((growth.bytes_per_request or 0) / 1024)} KiB of {memory} a request",
        "levels-off": f"levels off at {size(growth.last_bytes)} of {memory}",
        "steady": f"holds steady at {size(growth.last_bytes)} of {memory}",
        "undecided": f"is not shown to leak {memory} or to level off",
    }[growth.verdict]


def _pace(growth: Growth) -> str:
    if growth.bytes_per_request is None or growth.low is None or growth.high is None:
        return MISSING
    value, reach = growth.bytes_per_request / 1024, (growth.high - growth.low) / 2048
    digits = 0 if max(abs(value), reach) >= 100 else 1
    return f"{round(value, digits) + 0:.{digits}f} ± {reach:.{digits}f}"
