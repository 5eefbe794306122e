"""The report of `bench export`. A run shows the memory of exported programs in the same way."""

from collections.abc import Iterator, Sequence

from bench._analysis.lists import counted
from bench._api.export import Program
from bench._record.exports import Export, ExportOutcome, ExportResults, StepCost
from bench._record.header import Inspection
from bench._report.blocks import Block, Code, Notes, Paragraph, Table
from bench._report.documents import provenance
from bench._report.text import MISSING, assignments, figure, size


def export_document(results: ExportResults) -> list[Block]:
    blocks: list[Block] = provenance.openers(results.weights)
    for label, outcome in results.backends.items():
        blocks += _of_backend(label, outcome)
    return blocks


def _of_backend(label: str, outcome: ExportOutcome) -> Iterator[Block]:
    if outcome.status != "ok":
        yield Paragraph(f"`{label}`: {outcome.status}. {outcome.reason}", is_lead=True)
    if export := outcome.export:
        seconds = sum(cost.seconds for cost in export.steps)
        peak = max(cost.peak_rss_bytes for cost in export.steps)
        written = size(sum(file.size_bytes for file in export.files.values()))
        yield Paragraph(
            f"`{label}`: {counted(len(export.programs), 'program')}, {written}, exported"
            f"{' earlier' * outcome.cached} in {figure(seconds)} s and {size(peak)} of memory.",
            is_lead=True,
        )
        yield from (_steps(export.steps), _programs(export))
        made = f"{assignments(export.options)}; {provenance.versions([export.versions])}"
        yield Notes(
            [*(p.use for p in export.programs if p.use), f"Made with {made.removeprefix('; ')}."]
        )
    if outcome.steps_to_failure:
        yield _steps(outcome.steps_to_failure)
    if outcome.log.strip() and outcome.status == "failed":
        yield Code(outcome.log)
    if outcome.inspection:
        yield from footprint_blocks(outcome.inspection, label)


def _steps(costs: Sequence[StepCost]) -> Table:
    grouped: dict[tuple[str, str], list[StepCost]] = {}
    for cost in costs:
        grouped.setdefault((cost.stage, cost.step), []).append(cost)
    rows = [
        [
            stage or MISSING,
            step,
            f"{sum(cost.seconds for cost in found):.1f} s",
            size(max(cost.peak_rss_bytes for cost in found)),
        ]
        for (stage, step), found in grouped.items()
    ]
    return Table("Steps", ["stage", "step", "time", "peak memory"], rows, figures=range(2, 4))


def _programs(export: Export) -> Table:
    rows = [
        [p.stage, p.file, size(export.files[p.file].size_bytes), size(p.planned_bytes), _share(p)]
        for p in export.programs
    ]
    columns = ["stage", "program", "file", "planned", "nodes delegated"]
    return Table("Programs", columns, rows, figures=range(2, 5))


def _share(program: Program) -> str:
    if not program.nodes or program.delegated_nodes is None:
        return MISSING
    return f"{program.delegated_nodes / program.nodes:.0%} of {program.nodes:,}"


def footprint_blocks(inspection: Inspection, label: str) -> list[Block]:
    found = [*inspection.programs, inspection.together]
    rows = [
        [
            f.name,
            *map(size, (f.file_bytes, f.planned_bytes)),
            *map(size, (f.after_load_bytes, f.after_run_bytes, f.peak_bytes)),
        ]
        for f in found
    ]
    caption = (
        f"Memory of `{label}`'s programs on their largest inputs, above a bare worker's "
        f"{size(inspection.bare_bytes)} ({provenance.versions([inspection.versions])})"
    )
    columns = ["program", "file", "planned", "loaded", "after run", "peak"]
    return [
        Table(caption, columns, rows, figures=range(1, 6)),
        Notes([f"{footprint.name}: {footprint.reason}" for footprint in found if footprint.reason]),
    ]
