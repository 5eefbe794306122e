"""The memory of exported programs, as runs and `bench export` both show it."""

from bench._record.header import Inspection
from bench._report.blocks import Block, Notes, Table
from bench._report.documents import provenance
from bench._report.text import size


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
