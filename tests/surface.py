"""Describes all that a program can rely on: names, signatures, flags, options and JSON keys.

At a release, `python tests/surface.py > tests/formats/surface.json` stores the description.
"""

import argparse
import inspect
import json
import tempfile
from importlib import import_module
from pathlib import Path

from bench._cli.main import build_parser
from bench._registry import Registry
from command import ROOT
from in_process import printed

MODULES = ("bench", "bench.api", "bench.caches", "bench.forms", "bench.hooks", "bench.testing")
STORED = ROOT / "tests/formats/1"
# Under these, the keys are the user's or the machine's: labels, versions and the like.
OPEN_TABLES = {"backends", "by_phase", "by_length", "counts", "excluded", "differences", "texts"}
OPAQUE_TABLES = {"options", "versions", "environment", "details", "artifact", "identity", "frozen"}


def surface():
    return {"python": python(), "flags": flags(), "options": options(), "json": json_keys()}


def python():
    found = {}
    for module in map(import_module, MODULES):
        hooks = [name for name in vars(module) if name.startswith(("bench_", "hookimpl"))]
        for name in getattr(module, "__all__", hooks):
            found[f"{module.__name__}.{name}"] = _described(getattr(module, name))
    return found


def flags():
    return {
        parser.prog: {
            name: {"takes": action.nargs, "choices": dict.fromkeys(action.choices or ())}
            for action in parser._actions
            for name in action.option_strings or [action.metavar]
        }
        for parser in parsers(build_parser())
    }


def parsers(parser):
    yield parser
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for child in action.choices.values():
                yield from parsers(child)


def options():
    def of(declared):
        return {
            o.name: {
                "type": o.type.__name__,
                "default": o.default,
                "choices": dict.fromkeys(o.choices),
            }
            for o in declared
        }

    registry = Registry.discover()
    return {
        "backends": {name: of(spec.options) for name, spec in registry.backends.items()},
        "models": {n: of([*m.options, *m.variant_options]) for n, m in registry.models.items()},
        "corpora": dict.fromkeys(registry.corpora),
    }


def json_keys():
    tone, soak, replay = (STORED / f"{name}.jsonl" for name in ("tone", "soak", "replay"))
    exported = STORED / "exported.jsonl"
    compiled = STORED / "compiled.jsonl"
    commands = {
        "report": [["report", path] for path in (tone, soak, replay, exported)],
        "report of a comment": [["report", STORED / "tone.comment.md"]],
        "decide": [["decide", tone, "--repeat-rate", "0.1"], ["decide", compiled]],
        "compare": [["compare", tone, tone]],
        "corpus show": [["corpus", "show", STORED / "frozen.corpus"]],
        "shapes": [["shapes", "--model", "tone", "--sentences", "4", "--warm-up", "reserved"]],
        "calibrate": [["calibrate", "--only", "spike"]],
    }
    with tempfile.TemporaryDirectory() as folder:
        trace = Path(folder, "trace.json")
        commands["profile"] = [["profile", "--model", "tone", "--out", trace]]
        return {
            name: {
                path: None
                for words in lines
                for path in _paths(json.loads(printed(*words, "--format", "json")))
            }
            for name, lines in commands.items()
        }


def _described(value):
    if inspect.isclass(value):
        own = {n: m for n, m in inspect.getmembers(value) if n[0] != "_" or n == "__init__"}
        members = {n: _described(m) if inspect.isfunction(m) else {} for n, m in own.items()}
        required = sorted(getattr(value, "__abstractmethods__", ()))
        fields = {name: {} for name in inspect.get_annotations(value)}
        return fields | members | {"abstract": required}
    if inspect.isfunction(value):
        parameters = list(inspect.signature(value).parameters.values())
        is_optional = lambda p: p.default is not p.empty or "VAR" in p.kind.name  # noqa: E731
        return {
            "required": [p.name for p in parameters if not is_optional(p)],
            "defaults": {p.name: repr(p.default) for p in parameters if p.default is not p.empty},
            "positions": {p.name: n for n, p in enumerate(parameters) if "POS" in p.kind.name},
        }
    return {"value": value} if isinstance(value, str) else {}


def _paths(data, path=""):
    if isinstance(data, list):
        for item in data:
            yield from _paths(item, f"{path}[]")
    elif isinstance(data, dict) and (table := path.rpartition("/")[2]) not in OPAQUE_TABLES:
        for key, value in data.items():
            inner = f"{path}/{'*' if table in OPEN_TABLES else key}"
            yield inner
            yield from _paths(value, inner)


if __name__ == "__main__":
    print(json.dumps(surface(), indent=0, sort_keys=True))
