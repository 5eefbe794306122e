"""Two kinds of contract for `.importlinter`. They name what is allowed, so that a runtime or a
plugin which nobody has thought of is refused too."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import cast

from grimp import ImportGraph
from importlinter import Contract, ContractCheck, fields, output


class _Rule(Contract):
    def faults(self, graph: ImportGraph) -> Iterator[str]:
        raise NotImplementedError

    def check(self, graph: ImportGraph, verbose: bool, **others: object) -> ContractCheck:
        faults = sorted(self.faults(graph))
        return ContractCheck(kept=not faults, metadata={"faults": faults})

    def render_broken_contract(self, check: ContractCheck) -> None:
        for fault in check.metadata["faults"]:
            output.print_error(fault, bold=False)
        output.new_line()


class AllowList(_Rule):
    """The sources import only one another, the standard library and what is allowed.

    Allowed modules of our own are held to the same list, and so is the package around a source,
    which Python imports first.
    """

    source_modules = fields.SetField(subfield=fields.StringField())
    allowed_modules = fields.SetField(subfield=fields.StringField())
    excused_imports = fields.SetField(subfield=fields.StringField(), default=set())

    def faults(self, graph: ImportGraph) -> Iterator[str]:
        inside = _lines(self.source_modules) | _lines(self.allowed_modules)
        around = {source.partition(".")[0] for source in _lines(self.source_modules)}
        allowed = inside | sys.stdlib_module_names
        for importer, imported in _imports(graph, _modules_of(graph, inside) | around):
            is_excused = f"{importer} -> {imported}" in _lines(self.excused_imports)
            if not (_is_within(imported, allowed) or imported in around or is_excused):
                yield f"{importer} imports {imported}"


class Plugins(_Rule):
    """Of the root packages, a plugin imports only itself and public modules."""

    folder = fields.StringField()
    public_modules = fields.SetField(subfield=fields.StringField())

    def faults(self, graph: ImportGraph) -> Iterator[str]:
        roots = set(self.session_options["root_packages"])
        for folder in Path(str(self.folder)).iterdir():
            if any(folder.rglob("*.py")) and folder.name not in roots:
                yield f"{folder} is not checked. Add it to root_packages in .importlinter."
        for importer, imported in _imports(graph, _modules_of(graph, roots - {"bench"})):
            own, other = importer.partition(".")[0], imported.partition(".")[0]
            is_public = imported in _lines(self.public_modules)
            if other in roots - {own} and not is_public:
                yield f"{importer} imports {imported}"


def _lines(field: object) -> set[str]:
    return cast(set[str], field)  # On an instance, import-linter has replaced it by its value.


def _modules_of(graph: ImportGraph, packages: set[str]) -> set[str]:
    return {module for module in graph.modules if _is_within(module, packages)}


def _imports(graph: ImportGraph, modules: set[str]) -> list[tuple[str, str]]:
    return [(m, found) for m in modules for found in graph.find_modules_directly_imported_by(m)]


def _is_within(module: str, packages: set[str]) -> bool:
    parts = module.split(".")
    return any(".".join(parts[: end + 1]) in packages for end in range(len(parts)))
