"""Starts workers in private folders, with private caches."""

import os
import sys
import tempfile
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

from bench._api.specs import DiskCache, ModelSpec
from bench._plan.interpreters import home_of
from bench._plan.variants import Variant
from bench._record.privacy import without_credentials
from bench._runner.budget import Budget
from bench._runner.process import disk_caches
from bench._runner.process.guardian import Guardian
from bench._runner.process.local_log import LocalLogs
from bench._runner.process.worker import Worker


class Workspace:
    """Leaving it ends every worker and removes every folder."""

    def __init__(
        self, budget: Budget | None = None, say: Callable[[str], None] = lambda text: None
    ) -> None:
        self.budget = budget or Budget()
        self._logs = LocalLogs(say)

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
            disk_caches.copy_users(cache, folder)
        return folder

    def start(self, variant: Variant, targets: Iterable[str], folder: Path) -> Worker:
        private = disk_caches.private_variables(variant.spec.caches, folder)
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
