"""Runs `python -m bench` in a fork of an interpreter that has already imported the core.

Importing takes longer than most commands do. Each command is still a process of its own, with its
own folder, variables and exit status, and the workers that it starts are new interpreters.
"""

import gc
import importlib
import json
import os
import pkgutil
import runpy
import subprocess
import sys
import tempfile
from pathlib import Path


class ForkServer:
    def __init__(self):
        self._process = subprocess.Popen(
            [sys.executable, __file__], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )

    def run(self, words, folder, environment):
        with tempfile.TemporaryDirectory() as scratch:
            streams = [Path(scratch, name) for name in ("stdout", "stderr")]
            request = json.dumps([words, folder, environment, streams], default=str)
            print(request, file=self._process.stdin, flush=True)
            status = int(self._process.stdout.readline())
            out, err = (path.read_text(encoding="utf-8") for path in streams)
        return subprocess.CompletedProcess(words, status, out, err)

    def close(self):
        self._process.communicate()


def _import_the_core():
    import bench

    for module in pkgutil.walk_packages(bench.__path__, "bench."):
        if not module.name.endswith("__main__"):
            importlib.import_module(module.name)
    gc.freeze()  # Otherwise each fork's collector would touch, and so copy, every object.


def _become_the_command(words, folder, environment, streams):
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    for number, path in enumerate([os.devnull, *streams]):
        with Path(path).open("wb" if number else "rb") as file:
            os.dup2(file.fileno(), number)
    added = filter(None, environment.get("PYTHONPATH", "").split(os.pathsep))
    sys.path[:0] = [folder, *map(os.path.abspath, added)]
    sys.argv[1:] = words
    runpy.run_module("bench", run_name="__main__", alter_sys=True)
    sys.exit()


if __name__ == "__main__":
    del sys.path[0]  # This folder, which a user's command does not have.
    _import_the_core()
    for line in sys.stdin:
        if not (child := os.fork()):
            _become_the_command(*json.loads(line))
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
