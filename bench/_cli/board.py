"""`bench board`."""

import argparse
import sys
from pathlib import Path

from bench._api.errors import InputError
from bench._board.standing import standings
from bench._board.tables import make_board
from bench._cli import arguments as types
from bench._cli.decide import add_sources, read_sources, usual_backends
from bench._cli.output import show, warn
from bench._digest.sources import read_one
from bench._plan import flags
from bench._registry import Registry
from bench._report.documents.board import board_json, standing_document
from bench._report.escaping import printable
from bench._report.formats.html.board import MARK, render_board


def add_arguments(parser: types.Parser) -> None:
    types.define(parser, execute, "gh issue view 12 --json comments | bench board - --out site")
    add_sources(parser)
    add = parser.add_argument
    add("--out", type=Path, metavar="FOLDER", help="for index.html; default: ./board")
    add("--mine", metavar="RECORD", help="say how this run stands among the others")
    types.add_flags(add, flags.PLUGIN)
    types.add_format(parser, "terminal", "json")


def execute(arguments: argparse.Namespace) -> int:
    mine = read_one(arguments.mine)[0] if arguments.mine else None
    gathered = read_sources(arguments)
    warn(*gathered.problems)
    runs, is_json = list(gathered.runs.values()), arguments.format == "json"
    folder = arguments.out or (None if mine or is_json else Path("board"))
    offered = usual_backends(Registry.discover(arguments.plugins))
    board = make_board(runs if folder or is_json else (), offered, gathered.problems)
    if folder:
        _write(folder / "index.html", render_board(board))
    if mine or is_json:
        found = standings(mine, runs) if mine else []
        show(arguments.format, standing_document(found), board_json(board, found))
    return 0


def _write(path: Path, page: str) -> None:
    try:
        if path.exists() and MARK.encode() not in path.read_bytes():
            cause = f"{path} exists, and is not a board that bench wrote."
            raise InputError(cause, "Give --out another folder.")
        path.parent.mkdir(parents=True, exist_ok=True)
        (partial := path.with_suffix(".partial")).write_text(page, encoding="utf-8")
        partial.replace(path)
    except OSError as error:
        cause = f"Cannot write {path}: {error.strerror}."
        raise InputError(cause, "Give --out another folder.") from error
    print(f"Wrote the board to {printable(str(path))}.", file=sys.stderr)
