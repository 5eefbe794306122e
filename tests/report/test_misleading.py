"""Reports that once said something untrue, or left their reader stuck."""

import dataclasses
import json
import re

import numpy as np
import pytest
from msgspec.structs import replace

from bench._analysis.fidelity import FidelityFigures
from bench._board.entries import entries_of
from bench._board.history import Point
from bench._board.tables import make_board
from bench._decide.decision import decide
from bench._digest.digesting import make_digest
from bench._judge.traffic import Traffic
from bench._record.file_names import audio_name
from bench._record.header import Code
from bench._record.record import read_record
from bench._record.settings import Choice
from bench._report.documents.advice import advice_blocks
from bench._report.documents.board import audio_in_words
from bench._report.documents.decision import decision_document
from bench._report.documents.finding import finding
from bench._report.documents.provenance import to_fill_in
from bench._report.documents.run import comment_document, report_json
from bench._report.formats import markdown
from bench._report.summary import summarize
from bench._runner.observer import Observer
from bench._surveys.words import with_words
from command import ROOT
from in_process import printed
from records import Costs, write_run
from simulated import Behaviour, simulate
from volunteers import LARGE, simulated_run

QUICKEST_DIFFERS = {"a": Costs(100, 100), "b": Costs(50, 50), "c": Costs(9, 200, grade="differs")}


def unfinished(record):
    return dataclasses.replace(record, events=record.events[:-1])


def with_variants(record, **fields):
    variants = tuple(replace(variant, **fields) for variant in record.header.variants)
    return dataclasses.replace(record, header=replace(record.header, variants=variants))


def told(*runs):
    return markdown.render(decision_document(decide(runs, Traffic())))


def test_tiny_runs_are_called_too_small_to_compare(tmp_path):
    variants, size = {"a": Costs(100, 100, noise=1)}, {"rounds": 2, "sentences": 2}
    old, new = (write_run(tmp_path / f"{n}.jsonl", variants, seed=n, **size) for n in (0, 1))
    shown = printed("compare", old, new, "--format", "markdown")
    assert "too small or too noisy to compare" in shown
    assert "A slowdown of" not in shown


def test_unchecked_backends_are_not_each_called_the_standard():
    record = with_variants(simulate(dict.fromkeys("abcd", Behaviour())), takes_text=True)
    notes = " ".join(report_json(summarize(unfinished(record)))["warnings"])
    assert "none of its audio was checked" in notes
    assert "held against" not in notes


def test_a_run_that_stopped_after_all_its_sentences_does_not_count_them():
    record = unfinished(simulate({"a": Behaviour()}, rounds=1, sentences=1))
    notes = " ".join(report_json(summarize(record))["warnings"])
    assert "it stopped before its last steps" in notes


def test_a_suggested_command_has_no_hash():
    choice = Choice("program", options={"command": "<hash d98c31>"})
    record = simulate(dict.fromkeys("ab", Behaviour(noise=0.3)), rounds=2)
    summary = summarize(with_variants(record, choice=choice))
    advice = markdown.render(advice_blocks(summary))
    assert "Run it again with `--budget" in advice
    assert "hash" not in advice

    run = simulated_run(
        np.random.default_rng(0), {"a": 10, "b": 10}, dataclasses.replace(LARGE, rounds=1)
    )
    shown = told(replace(run, variants=tuple(replace(v, choice=choice) for v in run.variants)))
    assert "command=FILL_IN" in shown
    assert "hash" not in shown


def test_a_comment_says_what_to_put_in_its_command():
    summary = summarize(read_record(ROOT / "results/engines.jsonl"))
    comment = markdown.render(comment_document(summary))
    assert "program[command=FILL_IN]" in comment
    assert "with your own value of `command`." in comment


def test_each_hidden_value_of_a_command_is_named():
    item = "server[url=http://<hash 0a1b2c>:80,voice=a,env.MY_KEY=<redacted>]"
    code, advice = to_fill_in(f"bench run --backends '{item}' --voice '<hash 3d4e5f>'")
    assert "<" not in code.text
    assert advice.text.endswith("of `url`, `env.MY_KEY` and `--voice`.")


def test_a_slow_speaker_does_not_head_the_board_by_its_rtf():
    run = make_digest(read_record(ROOT / "results/engines.jsonl"))
    drawling = (replace(v, rtf=1e-4) if v.label == "cori" else v for v in run.variants)
    (section,) = make_board([replace(run, variants=tuple(drawling))], {}).sections
    assert [row.backend for row in section.rows] == ["espeak", "ljspeech", "kokoro", "cori"]


def test_decide_shows_a_table_once():
    chance = np.random.default_rng(0)
    pair = simulated_run(chance, {"a": 10, "b": 20}, LARGE)
    shown = told(pair, simulated_run(chance, {"a": 10}, LARGE, gpu="other"))
    assert len(re.findall(r"(?m)^\| b \|", shown)) == 1


def test_decide_names_no_weights_that_it_never_saw():
    assert "with the weights" not in printed("decide", ROOT / "results", "--format", "markdown")


def test_a_backend_whose_audio_differs_is_in_the_headline_and_not_in_the_cost_plot(tmp_path):
    path = write_run(tmp_path / "run.jsonl", QUICKEST_DIFFERS)
    assert finding(summarize(read_record(path))).endswith("The audio of `c` differs.")
    assert "The fastest never changes" in printed("report", path, "--format", "html")


def test_a_tracker_is_told_what_is_left_out_and_that_a_run_is_unfinished(tmp_path, capsys):
    path = write_run(tmp_path / "run.jsonl", QUICKEST_DIFFERS)
    path.write_text("".join(path.read_text().splitlines(keepends=True)[:-1]))
    figures = json.loads(printed("report", path, "--format", "bencher"))
    assert list(figures) == ["a (synthetic)", "b (synthetic)"]
    said = capsys.readouterr().err
    assert "`c` is left out: output differs." in said
    assert "unfinished" in said


def test_a_gate_that_is_given_on_resuming_excuses_a_broken_baseline(tmp_path):
    variants = {"old": Costs(50, 50, grade="broken"), "new": Costs(50, 50)}
    record = read_record(write_run(tmp_path / "run.jsonl", variants))
    assert summarize(record).has_fault
    assert not summarize(record, limits=(0.1, None)).has_fault


@pytest.mark.parametrize("grade", ["matches", "differs"])
def test_a_commit_has_one_grade(tmp_path, grade):
    run = make_digest(read_record(write_run(tmp_path / "run.jsonl", QUICKEST_DIFFERS)))
    found = [FidelityFigures("matches", is_alone=True), FidelityFigures(grade)]
    variants = tuple(replace(v, fidelity=f) for v, f in zip(run.variants, found, strict=False))
    entries = list(entries_of([replace(run, variants=variants)]))
    assert audio_in_words(Point(Code("0" * 40, 0, 0), entries)) == grade


@pytest.mark.parametrize("tail", ["", '{"type":"sam'])
def test_the_saved_audio_of_an_unfinished_run_is_transcribed(tmp_path, monkeypatch, tail):
    path = write_run(tmp_path / "run.jsonl", {"a": Costs(9, 9)})
    path.write_text("".join(path.read_text().splitlines(keepends=True)[:-1]) + tail)
    record, asked = read_record(path), []
    (tmp_path / audio_name(record.header, "s0-0", "a")).touch()
    monkeypatch.setattr("bench._surveys.words.transcribe", lambda *given: asked.append(given[2]))
    copy = with_words(path, tmp_path / "words.jsonl", tmp_path, {}, None, Observer())
    assert asked == [{"s0-0": "A sentence."}]
    assert copy.events == record.events
