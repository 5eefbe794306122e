"""Finds what a backend's plugin makes every command import."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib.metadata import EntryPoint, entry_points

from bench._api.specs import BackendSpec

# In a fresh process: the caller's has imported who knows what.
_PROGRAM = """
import pkgutil, sys, bench
before = set(sys.modules)
list(pkgutil.resolve_name(sys.argv[1]).bench_backends())
new = (m for name, m in list(sys.modules.items()) if name not in before and "." not in name)
print("\\nimported:", *(m.__name__ for m in new if getattr(m, "__file__", None)))
"""


def heavy_imports(backend: BackendSpec) -> Iterator[str]:
    entries = entry_points(group="bench")
    # A plugin's own modules may be heavy, but then what they import is named.
    own = [backend.engine.partition(":")[0], *(entry.module for entry in entries)]
    light = {"numpy", "pluggy", *sys.stdlib_module_names, *(name.partition(".")[0] for name in own)}
    for entry in (entry for entry in entries if backend.name in _offered(entry)):
        done = subprocess.run(
            [sys.executable, "-c", _PROGRAM, entry.value],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
        names = done.stdout.rpartition("imported:")[2].split()
        heavy = sorted(name for name in names if name not in light and name[0] != "_")
        if done.returncode:
            yield f"`{entry.value}` does not load in a new process. Install it.\n{done.stderr}"
        elif heavy:
            yield (
                f"`{entry.value}` imports {', '.join(heavy)}, and every command would wait for "
                'that. Import runtimes in the engine\'s module, and name it as "module:Class".'
            )


def _offered(entry: EntryPoint) -> list[str]:
    with suppress(Exception, SystemExit):  # It has no backends, or is somebody's broken plugin.
        return [spec.name for spec in entry.load().bench_backends()]
    return []
