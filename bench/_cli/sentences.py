"""Reads a file of sentences, and tells the user how it was understood."""

import argparse
import sys

from bench._corpus.corpus import Corpus, load_corpus
from bench._registry import Registry
from bench._report.escaping import printable


def load_and_tell(name: str, arguments: argparse.Namespace, registry: Registry) -> Corpus:
    corpus = load_corpus(
        name, registry, arguments.corpus_format, arguments.text_column, arguments.encoding
    )
    for line in corpus.account():
        print(printable(line), file=sys.stderr)
    return corpus
