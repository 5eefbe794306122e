"""Finds out whether a backend can run, and leaves its files in the page cache."""

import os
import platform
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from bench._api.engine import Device, Engine, EngineContext
from bench._api.errors import Unavailable


class Checker:
    def check(self, engine: str, context: EngineContext, install: str) -> Device:
        made: Engine = imported(engine, install)(context)
        return made.check()

    def versions(self, packages: list[str], lent: dict[str, str]) -> dict[str, str]:
        """`lent` has the versions of the plugins that this environment borrows if it lacks them."""
        from importlib import metadata  # Too slow an import for every worker.

        found = {"python": platform.python_version()}
        for package in packages:
            try:
                found[package] = metadata.version(package)
            except metadata.PackageNotFoundError:
                found |= {package: lent[package]} if package in lent else {}
        return found

    def run(self, words: list[str], folder: Path) -> None:
        import subprocess  # Too slow an import for every worker.

        if status := subprocess.run(
            words, cwd=folder, env=os.environ | {"PWD": str(folder)}
        ).returncode:
            raise Unavailable(f"The command ended with status {status}.")

    def prime(self, targets: list[str], files: list[str]) -> None:
        for target in targets:
            resolve_name(target)
        for name in files:
            with Path(name).open("rb") as file:
                while file.read(1 << 20):
                    pass


def imported(target: str, install: str) -> Any:
    try:
        return resolve_name(target)
    except ImportError as error:
        raise Unavailable(f"{error}.", install) from error
