"""Finds a change that a side did not run, because it lies in what is installed."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from importlib.metadata import distributions
from pathlib import Path

from bench._revisions.import_hook import INSTALLED
from bench._revisions.kinds import is_library
from bench._revisions.requirements import Requirement

_REMEDY = (
    "Give each side its own packages, as with `build=uv sync,python=.venv`, "
    "or with `old.python=` and `new.python=`."
)


@dataclass(frozen=True)
class InstalledChanges:
    own: Collection[Requirement] = ()
    others: Collection[Requirement] = ()
    """Those of the other side."""
    compiled: Collection[str] = ()
    """The names that a module built from changed sources may have."""
    node_list: str = ""
    """A changed list of Node's packages."""

    @property
    def is_about_python(self) -> bool:
        return bool(self.own != self.others or self.compiled)

    def why_not_run(self, imported: Collection[Path], *, ran_python: bool) -> str | None:
        if self.node_list and not ran_python:
            return (
                f"The revisions differ in {self.node_list}, but have the same packages. "
                "Install each side's, as with `build=npm ci`."
            )
        return next(self._unmet(imported), None)

    def _unmet(self, imported: Collection[Path]) -> Iterator[str]:
        sites = {site for file in imported for site in file.parents if site.name in INSTALLED}
        for site in sites:
            for file in (f for f in imported if is_library(f) and f.is_relative_to(site)):
                module = file.relative_to(site).parts[0].partition(".")[0]
                if module.strip("_") in self.compiled:
                    yield (
                        f"It imported an installed build of `{module}`, though the revisions "
                        f"differ in compiled sources. {_REMEDY}"
                    )
            for package in sorted({each.package for each in {*self.own} ^ {*self.others}}):
                for found in distributions(name=package, path=[str(site)]):
                    is_used = any(site / file in imported for file in found.files or ())
                    if is_used and (asked := self._asked_instead(package, found.version)):
                        yield (
                            f"It imported {package} {found.version}, in which the revisions "
                            f"differ, and {asked}. {_REMEDY}"
                        )

    def _asked_instead(self, package: str, version: str) -> str | None:
        own = [each for each in self.own if each.package == package]
        for changed in (each for each in own if each not in self.others):
            # A file may list several versions, for several platforms.
            if not any(each.allows(version) for each in own if each.file == changed.file):
                is_address = changed.versions.startswith("@")  # It may hold a token.
                wanted = "another source" if is_address else f"`{changed.versions}`"
                return f"its {changed.file} asks for {wanted}"
        return None if own else "its own does not ask for it"
