"""`bench corpus`."""

import argparse
import sys
from pathlib import Path

from bench._api.errors import InputError
from bench._cli import arguments as types
from bench._cli.progress import shown_progress
from bench._cli.sentences import load_and_tell
from bench._corpus.corpus import sentence_id
from bench._plan import flags
from bench._plan.request import settings_from
from bench._record.writer import refuse_unwritable_folder
from bench._registry import Registry
from bench._report.escaping import printable
from bench._report.formats import json_format
from bench._surveys.corpus import frozen_lines


def add_arguments(parser: types.Parser) -> None:
    types.define(parser, show, "bench corpus show short")
    actions = parser.add_subparsers(title="actions", metavar="ACTION", required=True)

    shown = types.add_command(actions, "show", "print the sentences that a file holds")
    types.define(shown, show, "bench corpus show metadata.csv")
    types.add_flags(shown.add_argument, flags.PLUGIN)
    types.add_format(shown, "terminal", "json")

    summary = "store each sentence's phonemes, so that others can run the same work"
    frozen = types.add_command(actions, "freeze", summary)
    types.define(frozen, freeze, "bench corpus freeze traffic.txt --out traffic.jsonl")
    frozen.add_argument("--out", type=Path, metavar="FILE", help="default: standard output")
    types.add_flags(frozen.add_argument, *flags.MODEL)

    for action in (shown, frozen):
        action.add_argument("corpus", metavar="NAME|FILE", help="- is standard input")
        types.add_flags(action.add_argument, *flags.LAYOUT)


def show(arguments: argparse.Namespace) -> int:
    corpus = load_and_tell(arguments.corpus, arguments, Registry.discover(arguments.plugins))
    if arguments.format == "terminal":
        sys.stdout.writelines(f"{sentence_id(s)} {printable(s.text)}\n" for s in corpus.sentences)
        return 0
    shown = {
        "name": corpus.name,
        "layout": corpus.layout,
        "remarks": corpus.remarks,
        "requests": len(corpus.requests),
        "duplicates": corpus.duplicates,
        "repeat_rate": corpus.repeat_rate,
        "sentences": [
            {"id": sentence_id(s), "text": s.text, "frozen": s.frozen} for s in corpus.sentences
        ],
    }
    sys.stdout.write(json_format.render(shown))
    return 0


def freeze(arguments: argparse.Namespace) -> int:
    out: Path | None = arguments.out
    if out:
        if out.exists():
            raise InputError(f"{out} exists.", "Choose another name with --out.")
        refuse_unwritable_folder(out.absolute().parent, "--out")
    registry = Registry.discover(arguments.plugins)
    settings = settings_from(vars(arguments), registry)
    with shown_progress() as observer:
        lines = frozen_lines(settings, registry, observer)
    if out is None:
        sys.stdout.writelines(lines)
        return 0
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        out.write_text("".join(lines), encoding="utf-8")
    except OSError as error:
        raise InputError(f"Cannot write {out}: {error.strerror}.", "Change --out.") from error
    return 0
