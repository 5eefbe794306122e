"""The words of the board, and of `--mine`."""

import shlex
from collections.abc import Iterator, Sequence

from bench._analysis.lists import counted, joined, listed
from bench._api.output import GRADES
from bench._board.entries import Work, has_built_in_text
from bench._board.history import History, Point
from bench._board.standing import Standing
from bench._board.tables import Board, Gap
from bench._judge.steps import MEMORY
from bench._record.scenarios import AUDIBLE, NOVEL
from bench._report.blocks import Block, Notes, Paragraph, Table
from bench._report.documents.provenance import banners
from bench._report.text import MISSING, SIZES, judged_comparison, judged_ratio, optional, times

NAMES = {NOVEL: "time", AUDIBLE: "first sound", MEMORY: "memory"}
_FEW_PEERS = 3
_GRAVEST_FIRST = (*reversed(GRADES), "healthy")


def title(work: Work) -> str:
    kind = "" if work.weights == "real" else f", {work.weights} weights"
    language = f", in `{work.language}`" * (work.language != "en")
    return f"{work.model}{kind}{language}, on `{work.text}`"


def gap_in_words(gap: Gap) -> str:
    wanted = [
        *([f"a run of {listed(gap.lacks, most=5)}"] if gap.lacks else ()),
        *(["enough rounds to choose a default"] if gap.is_undecided else ()),
        *(["a second run"] if gap.has_one_run else ()),
    ]
    return joined(wanted)


def gap_command(gap: Gap) -> str:
    """It holds only what this release offers. A stranger's file never chooses what runs."""
    like, words = gap.like, ["bench", "run", "--model", gap.like.model]
    if not gap.backends or not has_built_in_text(like) or like.is_conversation:
        return ""
    if like.model_options:  # Without them, it would measure another voice.
        return ""
    words += ["--weights", "random"] * (like.weights.kind == "random")
    words += ["--language", like.language] if like.language and like.language[:2] != "en" else []
    words += ["--corpus", like.corpus]
    words += ["--threads", str(gap.threads)] * (0 < gap.threads != like.machine.cores)
    words += ["--backends", ",".join(gap.backends)] * bool(gap.lacks)
    return shlex.join(
        [*words, "--budget", "10m" if gap.is_undecided else "4m", "--out", "run.jsonl"]
    )


def change_in_words(point: Point, measure: str) -> str:
    found = point.changes.get(measure)
    return (
        judged_ratio(found.judged, SIZES)
        if found and measure == MEMORY
        else judged_comparison(found)
    )


def steps_in_words(point: Point) -> str:
    steps = (f"{NAMES[measure]}: {change_in_words(point, measure)}" for measure in point.steps)
    return "; ".join([*steps, *point.regressions])


def audio_in_words(point: Point) -> str:
    """A commit is the new side of one run and the old side of the next. Give its gravest grade."""
    variants = [entry.variant for entry in point.entries]
    failures = (v.status for v in variants if v.status != "ok")
    grades = {v.fidelity.word for v in variants}
    return next(failures, None) or next((w for w in _GRAVEST_FIRST if w in grades), MISSING)


def history_finding(history: History) -> str:
    if not any(point.since for point in history.points):
        return (
            "No commit was measured beside another, so a change of machine may look like one of "
            "code, and no step is marked. Measure with `--revisions HEAD~1,HEAD`."
        )
    marked = [
        f"`{p.code.commit[:7]}` ({text})" for p in history.points if (text := steps_in_words(p))
    ]
    return f"There is a step at {joined(marked)}." if marked else "No step is shown."


def standing_document(standings: Sequence[Standing]) -> Iterator[Block]:
    for standing in standings[:1]:
        yield from banners(standing.entry.run.weights.kind)
        yield Paragraph(" ".join(map(_standing, standings)), is_lead=True)
    rows = [
        [
            s.entry.variant.label,
            optional(s.entry.figures.rtf),
            optional(s.usual_rtf),
            str(len(s.peers)),
        ]
        for s in standings
        if s.peers
    ]
    columns = ["backend", "your RTF", "usual RTF", "other runs"]
    yield Table("On new sentences, against the median on like hardware", columns, rows, range(1, 4))
    unusual = [standing for standing in standings if standing.is_unusual]
    facts = dict.fromkeys((d.what, d.own, d.usual) for s in unusual for d in s.differences)
    yield Table("What sets this run apart", ["what", "yours", "usual"], list(facts))
    if unusual:
        nothing = "Nothing that was recorded differs. Check the cooling, power settings and memory."
        yield Notes([*unusual[0].entry.run.disturbances] if facts else [nothing])


def _standing(standing: Standing) -> str:
    name, ratio = f"`{standing.entry.variant.label}`", standing.ratio
    if ratio is None:
        return f"{name} cannot be compared: {standing.why_none}."
    peers = (
        f"{'only ' * (len(standing.peers) < _FEW_PEERS)}{counted(len(standing.peers), 'other run')}"
    )
    if not standing.is_unusual:
        return f"{name} is normal: it takes {times(ratio)}× the usual time of {peers}."
    how = f"{times(max(ratio, 1 / ratio))}× {'slower' if ratio > 1 else 'faster'}"
    return f"{name} is unusual: it is {how} than {peers} on like hardware."


def board_json(board: Board, standings: Sequence[Standing]) -> dict[str, object]:
    return {
        "rows": [
            section.work._asdict()
            | {"hardware": row.hardware, "threads": row.threads, "backend": row.backend}
            | {"runs": len(row.entries), **row.figures._asdict(), "default": row.is_default}
            for section in board.sections
            for row in section.rows
        ],
        "mine": [*map(_standing_json, standings)],
        "history": [
            {"backend": history.backend, "commits": [*map(_point_json, history.points)]}
            for history in board.histories
        ],
        "left_out": [
            {"run": entry.run.run_id, "backend": entry.variant.label, "reason": why}
            for entry, why in board.left_out
        ],
        "problems": board.problems,
    }


def _standing_json(standing: Standing) -> dict[str, object]:
    return {
        "backend": standing.entry.variant.label,
        "ratio": standing.ratio,
        "peers": len(standing.peers),
        "unusual": standing.is_unusual,
        "differences": standing.differences,
        "reason": standing.why_none or None,
    }


def _point_json(point: Point) -> dict[str, object]:
    step = steps_in_words(point) or None
    return {"commit": point.code.commit, "chained_ms": point.chained.get(NOVEL), "step": step}
