"""`bench transcribe`."""

import argparse
import sys
from dataclasses import replace
from pathlib import Path

from bench._cli import arguments as types
from bench._cli.output import exit_status
from bench._cli.progress import shown_progress
from bench._cli.sentences import load_and_tell
from bench._corpus.corpus import sentence_id
from bench._plan import flags
from bench._plan.instruments import choose_transcriber
from bench._record.file_names import default_audio_folder
from bench._registry import Registry
from bench._report.documents.run import terminal_document
from bench._report.escaping import printable
from bench._report.formats import terminal
from bench._report.summary import summarize
from bench._surveys.words import with_words


def add_arguments(parser: types.Parser) -> None:
    types.define(parser, execute, "bench transcribe results/run.jsonl")
    add = parser.add_argument
    add("run", type=Path, metavar="RUN", help="the record of a run with --save-audio")
    add(
        "--model",
        default=flags.DEFAULT_TRANSCRIBER,
        help="a Whisper model on the hub, or its folder; default: whisper-base",
    )
    add("--audio", type=Path, metavar="FOLDER", help="where --save-audio wrote, if elsewhere")
    add("--corpus", metavar="FILE", help="the run's own sentences, if the record lacks their text")
    types.add_flags(add, *flags.LAYOUT, flags.PLUGIN)
    add("--out", type=Path, metavar="FILE", help="the new record; default: RUN-words.jsonl")


def execute(arguments: argparse.Namespace) -> int:
    registry, source = Registry.discover(arguments.plugins), arguments.run.absolute()
    own = load_and_tell(arguments.corpus, arguments, registry).sentences if arguments.corpus else ()
    out = arguments.out or arguments.run.parent / f"{source.stem}-words.jsonl"
    with shown_progress() as observer:
        record = with_words(
            source,
            out,
            arguments.audio or default_audio_folder(source),
            {sentence_id(sentence): sentence.text for sentence in own},
            replace(choose_transcriber(arguments.model, (), registry), language=arguments.language),
            observer,
        )
    summary = summarize(record)
    terminal.draw(terminal_document(summary, with_details=False), sys.stdout)
    print(f"\nRecord: {printable(str(out))}", file=sys.stderr)
    return exit_status(summary.has_fault)
