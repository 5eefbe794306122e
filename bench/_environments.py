"""Virtual environments in the tool's cache, for runtimes that cannot share the user's."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import filelock
import msgspec

from bench._api.cache import Cache
from bench._api.errors import BenchError, InputError
from bench._record.data import to_json
from bench._suggest import unknown

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}")
_DESCRIPTION = "bench-environment.json"  # Written last: without it, a folder is half made.
_WORKER_NEEDS = ("numpy", "filelock")  # The second is for a model that is prepared there.
# These would have pip install elsewhere, or take the user's packages for the environment's own.
_REDIRECTING = ("PYTHONPATH", "PYTHONHOME", "PIP_TARGET", "PIP_PREFIX", "PIP_ROOT", "PIP_PYTHON")


class Environment(msgspec.Struct, frozen=True):
    name: str
    python: str
    requirements: tuple[str, ...]


@dataclass(frozen=True)
class Environments:
    root: Path

    @classmethod
    def default(cls) -> "Environments":
        return cls(Cache.default().root / "environments")

    def all(self) -> list[Environment]:
        found = (_described(path.parent) for path in sorted(self.root.glob(f"*/{_DESCRIPTION}")))
        return [environment for environment in found if environment]

    def folder_of(self, name: str) -> Path:
        names = [environment.name for environment in self.all()]
        if name not in names:
            hint = f"`bench env create {name} REQUIREMENT...` makes it."
            raise unknown("environment", name, names, hint)
        return self.root / name

    def size_of(self, name: str) -> int:
        return sum(path.lstat().st_size for path in self.folder_of(name).rglob("*"))

    def create(self, name: str, requirements: Sequence[str], python: str | None) -> Environment:
        """Do nothing if it is there already. One that fails halfway is removed."""
        with self._locked(name) as folder:
            if existing := _described(folder):
                if python is None and existing.requirements == tuple(requirements):
                    return existing
                raise InputError(
                    f"The environment `{name}` exists, with {' '.join(existing.requirements)}.",
                    f"Choose another name, or run `bench env remove {name}`.",
                )
            try:
                return _build(folder, requirements, python or sys.executable)
            except BaseException:
                shutil.rmtree(folder, ignore_errors=True)
                raise

    def remove(self, name: str) -> None:
        with self._locked(name) as folder:
            if not folder.is_dir():
                raise unknown("environment", name, [found.name for found in self.all()])
            (folder / _DESCRIPTION).unlink(missing_ok=True)
            shutil.rmtree(folder)

    @contextmanager
    def _locked(self, name: str) -> Iterator[Path]:
        if not _NAME.fullmatch(name):
            raise InputError(
                f"`{name}` cannot name an environment.", "Use letters, digits, dots and dashes."
            )
        try:
            self.root.mkdir(parents=True, exist_ok=True)
            with filelock.FileLock(self.root / f".{name}.lock"):
                yield self.root / name
        except OSError as error:
            raise BenchError(
                f"Cannot change the environment `{name}`: {error.strerror or error}.",
                "Mend that, or move the cache with BENCH_CACHE_DIR.",
            ) from error


def _described(folder: Path) -> Environment | None:
    try:
        return msgspec.json.decode((folder / _DESCRIPTION).read_bytes(), type=Environment)
    except (OSError, ValueError, msgspec.DecodeError):
        return None


def _build(folder: Path, requirements: Sequence[str], base: str) -> Environment:
    if not shutil.which(base):
        raise InputError(f"There is no Python at {base}.", "Give --python an interpreter.")
    python = str(folder / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python"))
    create = [base, "-m", "venv", "--clear"]
    if subprocess.run(
        [base, "-c", "import ensurepip"], capture_output=True
    ).returncode and shutil.which("uv"):
        create = ["uv", "venv", "--seed", "--allow-existing", "--python", base]
    _run([*create, str(folder)], "Install uv, or on Debian or Ubuntu python3-venv.")
    install = [python, "-m", "pip", "install", "--no-user", "--disable-pip-version-check", "--"]
    _run([*install, *requirements, *_WORKER_NEEDS], "Correct the requirements.")
    version = _run([python, "--version"], "Choose another --python.").removeprefix("Python ")
    environment = Environment(folder.name, version, tuple(requirements))
    (folder / _DESCRIPTION).write_bytes(to_json(environment))
    return environment


def _run(command: Sequence[str], remedy: str) -> str:
    done = subprocess.run(
        command,
        env={name: value for name, value in os.environ.items() if name not in _REDIRECTING},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
    )
    if done.returncode:
        tail = "\n".join(done.stdout.splitlines()[-12:])
        raise BenchError(
            f"`{Path(command[0]).stem} {' '.join(command[1:3])}` failed:\n{tail}\n{remedy}"
        )
    return done.stdout.strip()
