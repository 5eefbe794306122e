"""`bench corpus`."""

import argparse
import sys

from bench._cli import arguments as types


def add_to(commands: "types.Commands") -> None:
    example = "bench corpus show short"
    parser = types.add_command(commands, "corpus", "look at a set of sentences", example, execute)
    parser.add_argument("action", choices=["show"])
    parser.add_argument("corpus", metavar="NAME|FILE")
    types.add_format(parser, "terminal", "json")


def execute(arguments: argparse.Namespace) -> int:
    from bench._corpus.corpus import load_corpus, sentence_id
    from bench._registry import Registry
    from bench._report import json_format
    from bench._report.escaping import printable

    corpus = load_corpus(arguments.corpus, Registry.discover())
    if arguments.format == "json":
        listed = [
            {"id": sentence_id(s), "text": s.text, "frozen": s.frozen} for s in corpus.sentences
        ]
        shown = {"name": corpus.name, "duplicates": corpus.duplicates, "sentences": listed}
        sys.stdout.write(json_format.render(shown))
    else:
        for sentence in corpus.sentences:
            print(sentence_id(sentence), printable(sentence.text))
    return 0
