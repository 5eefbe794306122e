"""`bench corpus`."""

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from bench._cli import arguments as types
from bench._cli.corpus_flags import add_layout_flags
from bench._cli.model_flags import add_model_flags, model_options
from bench._report.escaping import printable

if TYPE_CHECKING:
    from bench._corpus.corpus import Corpus
    from bench._registry import Registry


def add_to(commands: "types.Commands") -> None:
    summary, example = "look at a set of sentences, or freeze one", "bench corpus show short"
    parser = types.add_command(commands, "corpus", summary, example, show)
    actions = parser.add_subparsers(title="actions", metavar="ACTION", required=True)

    summary, example = "print the sentences that a file holds", "bench corpus show metadata.csv"
    shown = types.add_command(actions, "show", summary, example, show)
    types.add_format(shown, "terminal", "json")

    summary = "store each sentence's phonemes, so that others can run the same work"
    example = "bench corpus freeze traffic.txt --out traffic.jsonl"
    frozen = types.add_command(actions, "freeze", summary, example, freeze)
    frozen.add_argument("--out", type=Path, metavar="FILE", help="default: standard output")
    add_model_flags(frozen, with_corpus=False)

    for action in (shown, frozen):
        action.add_argument("corpus", metavar="NAME|FILE", help="- is standard input")
        add_layout_flags(action)


def show(arguments: argparse.Namespace) -> int:
    from bench._corpus.corpus import sentence_id
    from bench._registry import Registry
    from bench._report.formats import json_format

    corpus = load_and_tell(arguments.corpus, arguments, Registry.discover())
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
    from bench._api.errors import InputError
    from bench._cli.progress import shown_progress
    from bench._record.header import Settings
    from bench._record.writer import refuse_unwritable_folder
    from bench._registry import Registry
    from bench._surveys.freeze import frozen_lines

    out: Path | None = arguments.out
    if out:
        if out.exists():
            raise InputError(f"{out} exists.", "Choose another name with --out.")
        refuse_unwritable_folder(out.absolute().parent, "--out")
    registry = Registry.discover()
    model = registry.model(arguments.model or Settings().model)
    corpus = load_and_tell(arguments.corpus, arguments, registry)
    with shown_progress() as observer:
        lines = frozen_lines(corpus, model, model_options(arguments), observer)
    if out is None:
        sys.stdout.writelines(lines)
        return 0
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        out.write_text("".join(lines), encoding="utf-8")
    except OSError as error:
        raise InputError(f"Cannot write {out}: {error.strerror}.", "Change --out.") from error
    return 0


def load_and_tell(name: str, arguments: argparse.Namespace, registry: "Registry") -> "Corpus":
    from bench._corpus.corpus import load_corpus

    corpus = load_corpus(name, registry, arguments.corpus_format, arguments.text_column)
    for line in corpus.account():
        print(printable(line), file=sys.stderr)
    return corpus
