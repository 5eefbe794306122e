"""Which version exported against which one ran, for a run that crosses them."""

from collections import defaultdict

from bench._analysis.summary import Backend, Summary
from bench._report.blocks import Table
from bench._report.text import MISSING, duration, size


def version_tables(summary: Summary) -> list[Table]:
    by_package: dict[str, dict[tuple[str, str], list[Backend]]] = defaultdict(dict)
    for backend in summary.backends.values():
        first_named = backend.artifact.get("exported_by", "").partition(",")[0]
        package, _, exporter = first_named.partition(" ")
        if runtime := backend.versions.get(package):
            by_package[package].setdefault((exporter, runtime), []).append(backend)
    # Where two variants share a cell, something other than versions differs.
    return [
        _table(package, {pair: found[0] for pair, found in cells.items()})
        for package, cells in by_package.items()
        if len(cells) > 1 and all(len(found) == 1 for found in cells.values())
    ]


def _table(package: str, cells: dict[tuple[str, str], Backend]) -> Table:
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
