"""`bench profile`."""

import argparse
import sys
from dataclasses import replace
from pathlib import Path

from bench._api.commands import quoted
from bench._api.errors import BenchError, InputError
from bench._cli import arguments as types
from bench._cli.output import show
from bench._cli.progress import shown_progress
from bench._plan import flags
from bench._plan.flag import COUNT, Flag
from bench._plan.request import settings_from
from bench._record.file_names import new_result_path
from bench._record.writer import refuse_unwritable
from bench._registry import Registry
from bench._report.documents import provenance
from bench._report.documents.profile import profile_document
from bench._report.formats import perfetto
from bench._surveys.profile import profile_all


def add_arguments(parser: types.Parser) -> None:
    example = "bench profile --backend rocm-miopen"
    types.define(parser, execute, example)
    add = parser.add_argument
    backends = replace(flags.BACKENDS, help="as for `bench run`; default: the reference backend")
    types.add_flags(add, backends, alias="backend")
    types.add_flags(add, flags.SWEEP, flags.CONFIG, *flags.WORKERS)
    types.add_flags(add, *flags.MODEL, *flags.CORPUS, flags.SEED)
    types.add_flags(add, Flag("top", "N", "operators to show", COUNT, default="10"))
    add("--out", type=Path, metavar="FILE", help="the trace; default: a new file in ./results")
    types.add_format(parser, "terminal", "markdown", "json")


def execute(arguments: argparse.Namespace) -> int:
    path: Path = arguments.out or new_result_path("trace", ".json")
    if path.exists():
        raise InputError(f"{path} exists.", "Give --out a new name.")
    refuse_unwritable(path)
    registry = Registry.discover(arguments.plugins)
    settings = settings_from(vars(arguments), registry)
    with shown_progress() as observer:
        profiles, traces = profile_all(settings, registry, observer)
    show(arguments.format, profile_document(profiles, arguments.top), profiles)
    if traces and profiles.weights:
        banner = "".join(banner.text for banner in provenance.banners(profiles.weights.kind))
        _write(path, perfetto.render(traces, banner))
    return int(any(profile.status != "ok" for profile in profiles.backends.values()))


def _write(path: Path, trace: str) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(trace)
    except OSError as error:
        raise BenchError(
            f"Cannot write {path}: {error.strerror}.", "Give another --out."
        ) from error
    sys.stdout.flush()
    print(f"\nTrace: {quoted(path)}. Open it at ui.perfetto.dev.", file=sys.stderr)
