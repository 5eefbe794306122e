"""Starts workers in private folders, with private caches. The user's own are only ever read."""

import glob
import os
import shutil
import tempfile
from collections.abc import Iterable, Mapping
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from bench._api.specs import DiskCache, ModelSpec
from bench._plan.interpreters import home_of
from bench._plan.variants import Variant
from bench._runner.guardian import Guardian
from bench._runner.worker import Worker

_FILE_NAME = "cache"


class Workspace:
    """Leaving it ends every worker and removes every folder."""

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
            _copy_users_cache(cache, folder / cache.variable)
        return folder

    def start(self, variant: Variant, targets: Iterable[str], folder: Path) -> Worker:
        environment = variant_environment(variant) | _private_caches(variant.spec.caches, folder)
        worker = self._start(variant.python, [variant.spec.engine, *targets], environment, folder)
        worker.may_start_a_server = variant.takes_text
        return worker

    def helper(self, targets: Iterable[str], like: Variant) -> closing[Worker]:
        """Lend a worker for untimed work, set up as that variant's would be."""
        return closing(self.start(like, targets, self.new_folder()))

    def preparer(self, model: ModelSpec) -> closing[Worker]:
        # It stays in this folder, where a relative HF_HOME means what the user meant.
        return closing(self._start(home_of(model), [model.model], os.environ, Path.cwd()))

    def exporter(self, targets: Iterable[str], variant: Variant) -> closing[Worker]:
        return self.helper(targets, replace(variant, python=variant.export_python))

    def _start(
        self, python: str, targets: Iterable[str], environment: Mapping[str, str], folder: Path
    ) -> Worker:
        self._workers.append(Worker(python, targets, environment, folder, self._guardian))
        return self._workers[-1]


def variant_environment(variant: Variant) -> dict[str, str]:
    merged = {**os.environ, **variant.environment}
    return {name: value for name, value in merged.items() if value is not None}


def _private_caches(caches: Iterable[DiskCache], folder: Path) -> dict[str, str]:
    (folder / "tmp").mkdir(exist_ok=True)
    variables = dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(folder / "tmp"))
    for cache in caches:
        if cache.default is not None or os.environ.get(cache.variable):
            place = folder / cache.variable
            place.mkdir(exist_ok=True)
            variables[cache.variable] = str(place / _FILE_NAME if cache.is_file else place)
    return variables


def _copy_users_cache(cache: DiskCache, target: Path) -> None:
    chosen = os.environ.get(cache.variable)
    pattern = glob.escape(chosen) if chosen else cache.default or ""
    matches = [Path(match) for match in glob.glob(os.path.expanduser(pattern))]  # noqa: PTH111, PTH207
    matches = [path for path in matches if (path.is_file() if cache.is_file else path.is_dir())]
    if not matches:
        return
    source = max(matches, key=lambda path: path.stat().st_mtime)
    target.mkdir()
    if cache.is_file:
        shutil.copyfile(source, target / _FILE_NAME)
    else:  # Links are followed: through a copied link, the worker would write to the original.
        shutil.copytree(source, target, dirs_exist_ok=True, ignore_dangling_symlinks=True)
