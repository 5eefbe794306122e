"""The notes under a run's tables."""

import ast
import json
import random
import re
import string
import sys

import pytest
from msgspec.structs import replace

from bench._analysis.notes import Kind, Note, in_full
from bench._digest.digesting import make_digest
from bench._record import events
from bench._record.record import Record, read_record
from bench._report.documents.run import comment_document, report_json, terminal_document
from bench._report.formats import markdown, terminal
from bench._report.formats.html import markup
from bench._report.summary import summarize
from command import ROOT
from in_process import printed
from records import Costs, write_run

NOISE = events.Conditions(round=0, seconds=10, foreign_cores=4, stolen_cores=1)
# With the gravest first: the kind of note for each planted fault, and words that must be seen.
FAULTS = {
    "not-measured": r"failed \(round|failed or could not run",
    "broken": "is broken",
    "failed-requests": r"[Rr]equests to [^.]* failed",
    "differs": "differs from the reference",
    "skipped": "left out",
    "cut-off": "The deadline cut",
    "busy-cpu": "Noisy machine|machine was noisy",
    "preparation": "The two revisions hold the same files",
}


def faulty_run(path, chance):
    """Return a record, and by kind of note the variants in which that fault was planted."""
    kinds = chance.sample(list(FAULTS), chance.randint(1, len(FAULTS)))
    of_variants = [kind for kind in kinds if kind not in ("busy-cpu", "preparation")]
    faults = {
        f"v{n}x": chance.choice([*of_variants, "close"]) for n in range(chance.randint(2, 16))
    }
    costs = {
        label: Costs(
            100,
            100,
            noise=0.05,
            grade=fault if fault in ("broken", "differs", "close") else "matches",
            status="failed" if fault == "not-measured" else "ok",
        )
        for label, fault in {"sound": None, **faults}.items()
    }
    record = read_record(write_run(path, costs, rounds=2, sentences=2))
    planted = {kind: [] for kind in kinds if kind not in of_variants}
    # No two variants fail in the same words.
    lines = [
        replace(event, reason=f"Error {n}") if isinstance(event, events.Failure) else event
        for n, event in enumerate(record.events[:-1])
    ]
    for label, process in {p.variant: p.id for p in record.all(events.Process)}.items():
        if (fault := faults.get(label)) in FAULTS:
            planted.setdefault(fault, []).append(label)
        request = {"process": process, "sentence": "s1-0", "reason": f"Error {process}"}
        lines += {
            "failed-requests": [events.Miss(**request, scenario="novel", kind="timeout")],
            "skipped": [events.Skip(**request)],
            "cut-off": [events.Stopped(reason="deadline", cut_off=label, cut_off_ms=process * 1e3)],
        }.get(fault, [])
    lines += [NOISE] if "busy-cpu" in planted else []
    notes = [f"{FAULTS['preparation']}."] if "preparation" in planted else []
    return Record(replace(record.header, notes=tuple(notes)), (*lines, record.events[-1])), planted


@pytest.mark.parametrize("seed", range(40))
def test_three_notes_show_every_fault_with_the_gravest_first(tmp_path, capsys, monkeypatch, seed):
    def drawn(*, with_details):
        terminal.draw(terminal_document(summary, with_details=with_details), sys.stdout)
        return capsys.readouterr().out

    monkeypatch.setenv("COLUMNS", "5000")
    record, planted = faulty_run(tmp_path / "run.jsonl", random.Random(seed))
    summary = summarize(record)
    plain, detailed = drawn(with_details=False), drawn(with_details=True)
    comment = markdown.render(comment_document(summary))
    page = markup.render(comment_document(summary))
    for shown in (
        re.findall(r"(?m)^\* (.*)", plain),
        re.findall(r"(?m)^- (.*)", comment.partition("<details>")[0]),
        re.findall("<li>(.*?)</li>", re.sub("</?code>", "`", page).partition("<details>")[0]),
    ):
        assert len(shown) <= 3
        places = []
        for kind in (kind for kind in FAULTS if kind in planted):
            found = re.search(FAULTS[kind], "\n".join(shown))
            assert found, kind
            places.append(found.start())
            item = next(item for item in shown if re.search(FAULTS[kind], item))
            assert all(f"`{label}`" in item for label in planted[kind])
        assert places == sorted(places)

    notes = report_json(summary)["notes"]
    for kind, labels in planted.items():
        assert [label for n in notes if n["kind"] == kind for label in n["labels"]] == labels
    assert all(note["text"] in detailed for note in notes)
    unseen = [n for n in notes if n["weight"] != "background" and n["text"] not in plain]
    assert (f"--details` has {len(unseen)} more" in plain) if unseen else "--details" not in plain


def test_the_fault_of_a_load_test_leads_its_notes_and_its_legend_is_none_of_them():
    record = read_record(ROOT / "tests/load/reused-text.jsonl")
    *lines, end = record.events
    level = record.all(events.Level)[-1]
    refused = tuple(replace(request, failure="refused") for request in level.requests)
    failing = Record(record.header, (*lines, replace(level, requests=refused), NOISE, end))
    comment = markdown.render(comment_document(summarize(failing))).partition("<details>")[0]
    first, second, third = re.findall(r"(?m)^- (.*)", comment)
    assert first.startswith("Requests to `wyoming-piper` began to fail")
    assert second.count("Noisy machine") == 2
    assert "noisy" not in third
    assert "`wyoming-piper`" in third
    assert "\n\nfirst sound: the median wait" in comment


def test_the_json_has_each_note_as_data_and_as_text():
    report = json.loads(printed("report", ROOT / "tests/formats/1/tone.jsonl", "--format", "json"))
    first, *_, last = notes = report["notes"]
    assert (first["kind"], first["labels"], first["weight"]) == (
        "not-measured",
        ["crashing"],
        "fault",
    )
    assert report["warnings"] == [note["text"] for note in notes]
    assert report["background"] == [n["text"] for n in notes if n["weight"] == "background"]
    assert last["text"] in report["background"]


def test_a_comment_carries_the_noise_of_its_machine(tmp_path):
    record = ROOT / "tests/formats/1/tone.jsonl"
    (noise,) = make_digest(read_record(record)).disturbances
    assert noise.startswith("Noisy machine")
    comment = tmp_path / "comment.md"
    comment.write_text(printed("report", record, "--format", "markdown"), encoding="utf-8")
    assert f"* {noise}" in printed("report", comment)


def test_a_strangers_braces_stay_text():
    notes = [
        Note(Kind.PLUGIN, "{0}", template="`{label}` said {who}"),
        Note(Kind.RULED_OUT, "{name}", reason="{label} {"),
    ]
    assert in_full(notes) == "`{0}` said {who}. `{name}` cannot win: {label} {."


def test_each_note_is_given_the_facts_that_its_words_need():
    """Many are too rare for a run in the tests to meet them."""
    checked = set()
    for path in (ROOT / "bench").rglob("*.py"):
        source = path.read_text(encoding="utf-8")
        for call in ast.walk(ast.parse(source)) if "Note(Kind" in "".join(source.split()) else ():
            if isinstance(call, ast.Call) and ast.unparse(call.func) == "Note":
                given = {"name", "who"} if call.args[1:] else set()
                given |= {keyword.arg for keyword in call.keywords}
                for name in re.findall(r"Kind\.(\w+)", ast.unparse(call.args[0])):
                    words = Kind[name].value.text + Kind[name].value.brief
                    assert {f for _, f, *_ in string.Formatter().parse(words) if f} <= given, name
                    checked.add(name)
    # The report of any faulty audio words these.
    assert set(Kind.__members__) - checked == {"BROKEN", "DIFFERS", "UNLIKE", "CLOSE"}


def test_what_holds_for_several_variants_is_said_once(bench):
    (bench.folder / "hum.py").write_text("def speak(text): return [0.1, -0.1] * 4000, 8000")
    backends = ",".join(f"{label}=function[call=hum.py:speak]" for label in ("a", "tone", "c"))
    report = bench.run(f"--backends '{backends}' --processes 1 --sentences 2 --scenarios novel")
    assert [note for note in report["warnings"] if "not speech" in note] == [
        "The audio of `a` is not speech, but a tone. The same goes for `tone` and `c`."
    ]
