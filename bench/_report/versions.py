"""Sorts variants by the version that exported their files and the version that ran them."""

from collections import defaultdict

from bench._report.summary import Backend, Summary

Grid = dict[tuple[str, str], Backend]
"""By the exporter's version and the runtime's."""


def version_grids(summary: Summary) -> dict[str, Grid]:
    """Return a grid for each package whose versions are all that tells its variants apart."""
    by_package: dict[str, list[tuple[tuple[str, str], Backend]]] = defaultdict(list)
    for backend in summary.backends.values():
        package, exporter = next(iter(backend.exported_with.items()), ("", ""))
        if runtime := backend.versions.get(package):
            by_package[package].append(((exporter, runtime), backend))
    return {
        name: dict(cells)
        for name, cells in by_package.items()
        if len(dict(cells)) == len(cells) > 1
    }
