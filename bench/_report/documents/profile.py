"""The report of `bench profile`."""

from collections.abc import Iterator, Sequence

from bench._analysis.lists import counted
from bench._analysis.profile import Breakdown, Line, Profiles, Usage
from bench._report.blocks import Block, Notes, Paragraph, Table
from bench._report.documents import provenance
from bench._report.text import duration

_LEAST_STAGE_SHARE = 0.01
_CLIFF = 1.5
_LONGEST_NAME = 120


def profile_document(profiles: Profiles, top: int) -> list[Block]:
    blocks: list[Block] = provenance.openers(profiles.weights)
    notes = []
    for label, profile in profiles.backends.items():
        if profile.breakdown:
            blocks += _of_backend(label, profile.breakdown, top)
        else:
            blocks.append(Paragraph(f"`{label}`: {profile.status}. {profile.reason}", is_lead=True))
    if profiles.sentence is not None:
        notes.append(f"{profiles.model} spoke “{profiles.sentence}”")
        notes.append(
            "These are single requests, slowed by the profiler. `bench run` gives verdicts."
        )
    if any(p.breakdown and p.breakdown.kernels for p in profiles.backends.values()):
        notes.append(
            "Stages and operators show the host's time, which includes waiting for the GPU."
        )
    return [*blocks, Notes(notes)]


def _of_backend(label: str, found: Breakdown, top: int) -> Iterator[Block]:
    def table(caption: str, lines: Sequence[Line]) -> Table:
        rows = [
            [
                line.name[:_LONGEST_NAME],
                *_cells(line.novel, found.novel_ms),
                *_cells(line.repeat, found.repeat_ms),
            ]
            for line in lines
        ]
        columns = ["", "calls", "new", "share", "calls", "repeat", "share"]
        return Table(caption, columns, rows, figures=range(1, 7))

    yield Paragraph(f"`{label}`: {_finding(found)}", is_lead=True)
    yield table("Operators, each with all that it called", found.operators[:top])
    least = _LEAST_STAGE_SHARE * min(found.novel_ms, found.repeat_ms)
    yield table("Stages", [s for s in found.stages if max(s.novel.ms, s.repeat.ms) >= least])
    yield table("GPU kernels", found.kernels[:top])


def _finding(found: Breakdown) -> str:
    totals = f"{duration(found.novel_ms)} new, {duration(found.repeat_ms)} repeated."
    if not (lines := found.operators or found.stages):
        return totals
    has_cliff = found.novel_ms > _CLIFF * found.repeat_ms
    line = max(lines, key=lambda line: line.novel.ms - has_cliff * line.repeat.ms)
    return (
        f"{totals} {counted(line.novel.calls, 'call')} of `{line.name[:_LONGEST_NAME]}` took "
        f"{duration(line.novel.ms)} of the new sentence, and {duration(line.repeat.ms)} of the "
        "repeat."
    )


def _cells(usage: Usage, total_ms: float) -> list[str]:
    return [f"{usage.calls:,}", duration(usage.ms), f"{usage.ms / (total_ms or 1):.0%}"]
