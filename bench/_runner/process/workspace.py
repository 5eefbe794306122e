"""Starts workers in private folders, with disk caches of their own. The user's are only read."""

import glob
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from bench._api.cache import Cache
from bench._api.commands import quoted
from bench._api.errors import Unavailable
from bench._api.specs import DiskCache, ModelSpec
from bench._plan.interpreters import home_of
from bench._plan.variants import Variant
from bench._record.privacy import without_credentials
from bench._runner.budget import Budget
from bench._runner.process.guardian import Guardian
from bench._runner.process.worker import Worker

_FILE_NAME = "cache{number}.file"
_DEVICE_NUMBERS = ("", *map(str, range(64)))
_KEPT_FILES = 50
_SHOWN_LINES, _SHOWN_WIDTH = 20, 400


class Workspace:
    """Leaving it ends every worker and removes every folder."""

    def __init__(
        self, budget: Budget | None = None, say: Callable[[str], None] = lambda text: None
    ) -> None:
        self.budget = budget or Budget()
        self._logs = _LocalLogs(say)

    def __enter__(self) -> "Workspace":
        self._root = Path(tempfile.mkdtemp(prefix="bench-"))
        self._guardian = Guardian(self._root)
        self._workers: list[Worker] = []
        return self

    def __exit__(self, *exception: object) -> None:
        try:
            for worker in self._workers:
                worker.close()
        finally:
            self._guardian.close()

    def new_folder(self, copy_of_users: Iterable[DiskCache] = ()) -> Path:
        folder = Path(tempfile.mkdtemp(dir=self._root, prefix=""))
        for cache in copy_of_users:
            _copy_users(cache, folder)
        return folder

    def start(self, variant: Variant, targets: Iterable[str], folder: Path) -> Worker:
        private = private_variables(variant.spec.caches, folder)
        environment = variant_environment(variant) | private
        mask = partial(without_credentials, handed={**variant.options, **variant.environment})
        tell = partial(self._logs.tell, variant.label, mask=mask) if variant.takes_text else None
        targets = [variant.spec.engine, *targets]
        return self._start(variant.python, targets, environment, folder, tell)

    def helper(self, targets: Iterable[str], like: Variant) -> closing[Worker]:
        """Lend a worker for untimed work, set up as that variant's would be."""
        return closing(self.start(like, targets, self.new_folder()))

    def preparer(self, model: ModelSpec) -> closing[Worker]:
        # It stays in this folder, where a relative HF_HOME means what the user meant.
        return closing(self._start(home_of(model), [model.model], os.environ, Path.cwd()))

    def scorer(self, targets: Iterable[str]) -> closing[Worker]:
        return closing(self._start(sys.executable, targets, os.environ, Path.cwd()))

    def exporter(self, targets: Iterable[str], variant: Variant) -> closing[Worker]:
        return self.helper(targets, replace(variant, python=variant.export_python))

    def _start(
        self,
        python: str,
        targets: Iterable[str],
        environment: Mapping[str, str],
        folder: Path,
        tell: Callable[[str], None] | None = None,
    ) -> Worker:
        worker = Worker(python, targets, environment, folder, self._guardian, self.budget, tell)
        self._workers.append(worker)
        return worker


def variant_environment(variant: Variant) -> dict[str, str]:
    merged = {**os.environ, **variant.environment}
    variables = {name: value for name, value in merged.items() if value is not None}
    return variant.checkout.environment(variables) if variant.checkout else variables


def private_variables(caches: Iterable[DiskCache], folder: Path) -> dict[str, str]:
    """Return the variables that move the caches, and temporary files, into the folder."""
    (folder / "tmp").mkdir(exist_ok=True)
    variables = dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(folder / "tmp"))
    for cache in caches:
        if cache.default is not None or os.environ.get(cache.variable):
            place = folder / cache.variable
            place.mkdir(exist_ok=True)
            file = place / _FILE_NAME.format(number="")
            variables[cache.variable] = str(file if cache.is_file else place)
    return variables


def _copy_users(cache: DiskCache, folder: Path) -> None:
    chosen, place = os.environ.get(cache.variable), folder / cache.variable
    if not (pattern := glob.escape(chosen) if chosen else cache.default):
        return
    place.mkdir(exist_ok=True)
    if cache.is_file:
        for number in _DEVICE_NUMBERS:
            if source := _newest(_numbered(pattern, number), Path.is_file):
                shutil.copyfile(source, place / _FILE_NAME.format(number=number))
    elif source := _newest(pattern, Path.is_dir):
        # Links are followed: through a copied link, the worker would write to the original.
        shutil.copytree(source, place, dirs_exist_ok=True, ignore_dangling_symlinks=True)


def _numbered(name: str, number: str) -> str:
    """TunableOp has a file for each GPU, with its number at `%d` or before the extension."""
    suffix = Path(name).suffix
    if "%d" in name:
        return name.replace("%d", number, 1)
    return name.removesuffix(suffix) + number + suffix


def _newest(pattern: str, is_wanted: Callable[[Path], bool]) -> Path | None:
    matches = map(Path, glob.glob(os.path.expanduser(pattern)))  # noqa: PTH111, PTH207
    return max(filter(is_wanted, matches), key=lambda path: path.stat().st_mtime, default=None)


class _LocalLogs:
    """What the user's own code printed may hold anything, so no record gets it. This shows the end
    of a failed worker's output, and keeps it in a file for this user alone."""

    def __init__(self, say: Callable[[str], None]) -> None:
        self._say = say
        self._shown: set[str] = set()

    def tell(self, label: str, output: str, mask: Callable[[str], str]) -> None:
        """Each round fails alike, so a variant's output is shown once."""
        if label in self._shown or not output.strip():
            return
        self._shown.add(label)
        self._say(f"The output of `{label}` is shown here, and not recorded:")
        # With that heading, it would read as if bench had crashed.
        lines = (line for line in mask(output).splitlines() if not line.startswith("Traceback ("))
        for line in list(filter(str.strip, lines))[-_SHOWN_LINES:]:
            self._say(f"| {line[:_SHOWN_WIDTH]}")
        with suppress(OSError, Unavailable):
            self._say(f"It is kept in {quoted(_save(output))}.")


def _save(output: str) -> Path:
    folder = Cache.default().writable_folder("logs")
    for old in sorted(folder.glob("*.log"))[: 1 - _KEPT_FILES]:
        old.unlink(missing_ok=True)
    descriptor, name = tempfile.mkstemp(".log", time.strftime("%Y%m%d-%H%M%S-"), folder)
    with os.fdopen(descriptor, "w", encoding="utf-8") as file:
        file.write(output)
    return Path(name)
