"""Which version exported against which one ran, for a run that crosses them."""

from bench._report.blocks import Table
from bench._report.summary import Backend, Summary
from bench._report.text import MISSING, duration, size
from bench._report.versions import Grid, version_grids


def version_tables(summary: Summary) -> list[Table]:
    return [_table(package, cells) for package, cells in version_grids(summary).items()]


def _table(package: str, cells: Grid) -> Table:
    exporters, runtimes = (list(dict.fromkeys(versions)) for versions in zip(*cells, strict=True))
    rows = [
        [exporter, *(_cell(cells.get((exporter, runtime))) for runtime in runtimes)]
        for exporter in exporters
    ]
    columns = ["exported by", *(f"run by {runtime}" for runtime in runtimes)]
    caption = (
        f"Versions of {package}: the median new sentence, and the memory above a bare worker's "
        "with all programs run"
    )
    return Table(caption, columns, rows, figures=range(1, len(columns)))


def _cell(backend: Backend | None) -> str:
    if backend is None or backend.status != "ok":
        return backend.status if backend else MISSING
    memory = backend.programs.together.after_run_bytes if backend.programs else None
    return f"{duration(backend.novel.median_ms)}, {size(memory)}"
