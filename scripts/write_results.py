"""Writes the figures and the sample reports of the docs, and their picture, from records.

    make results

A page marks each place with `<!-- KIND RECORD ... -->` and `<!-- end -->`. Its prose is left alone.
"""

import io
import os
import re
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path
from unittest import mock

import matplotlib as mpl
from matplotlib.figure import Figure

from bench._analysis.grouping import group
from bench._analysis.record_notes import disturbances
from bench._cli.main import build_parser
from bench._record.record import read_record
from bench._report.blocks import Banner, Block, Code, Notes, Table
from bench._report.documents import provenance
from bench._report.documents.run import comment_document
from bench._report.formats import markdown
from bench._report.formats.html.plots import COLOURS
from bench._report.summary import Summary, summarize

ROOT = Path(__file__).parents[1]
PAGES = (ROOT / "README.md", ROOT / "docs/guide.md", ROOT / "docs/results.md")
_PICTURE = ROOT / "docs/results.svg"
_PICTURED = "results/kokoro"
_ASIDE = re.compile(r"\A(\* |[a-z ]+: |`bench report --details`)| · ")
_LEGEND = re.compile("(new|first sound): ")
_PLACE = re.compile(r"(<!-- (\w+) ([^>]+) -->\n).*?(<!-- end -->)", re.DOTALL)


def with_figures(page: str) -> str:
    def filled(place: re.Match[str]) -> str:
        blocks = _KINDS[place[2]](*place[3].split())
        return f"{place[1]}\n{markdown.render(blocks)}\n{place[4]}"

    return _PLACE.sub(filled, page)


def _path(name: str) -> Path:
    return ROOT / f"{name}.jsonl"


def _typed(*words: str) -> str:
    """Return what a command prints, in a terminal as wide as the docs' lines."""
    with redirect_stdout(io.StringIO()) as shown, mock.patch.dict(os.environ, COLUMNS="100"):
        arguments = build_parser(words[:1]).parse_args(words)
        arguments.execute(arguments)
    return shown.getvalue().rstrip()


def _abridged(name: str) -> list[Block]:
    """The report without its notes, legends and versions."""
    paragraphs = _typed("report", str(_path(name))).split("\n\n")
    return [Code("\n\n".join(each for each in paragraphs if not _ASIDE.search(each)))]


def _answer(name: str, paragraphs: str = "2") -> list[Block]:
    """The finding and the advice."""
    return [Code("\n\n".join(_typed("report", str(_path(name))).split("\n\n")[: int(paragraphs)]))]


def _decision(name: str) -> list[Block]:
    shown = _typed("decide", str(_path(name)), "--repeat-rate", "10%")
    return [Code(shown.partition("\n\n* ")[0])]


def _standing(name: str) -> list[Block]:
    return [Code(_typed("board", str(ROOT / "results"), "--mine", str(_path(name))))]


def _opening(name: str) -> list[Block]:
    """The report from its answer to its first table."""
    paragraphs = _typed("report", str(_path(name))).split("\n\n")
    legend = next(i for i, paragraph in enumerate(paragraphs) if _LEGEND.match(paragraph))
    return [Code("\n\n".join(paragraphs[legend - 4 : legend]))]


def _run(name: str) -> list[Block]:
    """The run's tables, with only those notes that bear on trust in it, and its command."""
    record = read_record(_path(name))
    summary = summarize(record)
    blocks = comment_document(summary)
    tables = [block for block in blocks if isinstance(block, Banner | Table)]
    command = Code(provenance.command(summary.settings))
    notes = [note.text for note in disturbances(record, group(record))]
    return [*tables, Notes(notes), command]


_KINDS: dict[str, Callable[..., list[Block]]] = {
    "abridged": _abridged,
    "answer": _answer,
    "decision": _decision,
    "opening": _opening,
    "run": _run,
    "standing": _standing,
}


def draw(summary: Summary) -> Figure:
    figure = Figure(figsize=(8.4, 2.9), layout="constrained")
    time, cold, memory = figure.subplots(1, 3, sharey=True, width_ratios=(2, 1, 1))
    for label, backend in summary.backends.items():
        found = (novel := summary.comparison(label, "novel")) and novel.judged
        ink = COLOURS[0] if found else COLOURS[-1]
        time.barh(label, found.ratio if found else 1, color=ink)
        if found and found.low and found.high:
            time.plot([found.low, found.high], [label, label], "|-", color="black", linewidth=1)
        cold.barh(label, (backend.times.cold.total_ms or 0) / 1000, color=ink)
        memory.barh(label, (backend.memory.peak_rss_bytes or 0) / 2**30, color=ink)
    time.invert_yaxis()
    time.set_xlabel(f"time for a new sentence, against {summary.baseline} (95% interval)")
    cold.set_xlabel("cold start, s")
    memory.set_xlabel("peak memory, GiB")
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
        axes.tick_params(left=False)
    return figure


if __name__ == "__main__":
    for path in PAGES:
        path.write_text(with_figures(path.read_text(encoding="utf-8")), encoding="utf-8")
    with mpl.rc_context({"svg.hashsalt": "bench", "svg.fonttype": "none"}):
        draw(summarize(read_record(_path(_PICTURED)))).savefig(_PICTURE, metadata={"Date": None})
