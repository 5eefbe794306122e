"""Code across commits: the board's history, the trackers' JSON and the manual's bisect recipe."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from msgspec.structs import replace

from bench._analysis.fidelity import FidelityFigures
from bench._record.header import Code
from bench._record.settings import Choice
from command import ROOT, Bench
from posted import comments
from project_with_history import SOUND, WRAPPER, Project, voice
from volunteers import Size, simulated_run

SMALL = "--corpus short --sentences 3 --processes 3 --scenarios novel"
FUNCTION = "--backends 'function[call=tts.py:speak]'"


def made_up(seed, is_paired):
    """Commit 9 of 15 is 25% slower. From commit 7 on, so is the machine, by 60%."""
    chance = np.random.default_rng(seed)
    for number in range(1, 15):
        costs = {
            n: 100 * (1.25 if n >= 9 else 1) * (1.6 if number >= 7 else 1)
            for n in (number - 1, number)
        }
        run = simulated_run(chance, {str(n): ms for n, ms in costs.items()}, Size(6, 6, noise=0.06))
        sides = [
            replace(
                variant,
                choice=Choice("function", options={"call": "tts.py:speak"}),
                commit=f"{n:040x}" * is_paired,
                baseline=str(n - 1) if is_paired and n == number else None,
                code=Code(f"{n:040x}", time=0, depth=n),
            )
            for n, variant in zip(costs, run.variants, strict=True)
        ]
        yield replace(run, variants=tuple(sides if is_paired else sides[1:]))


def history(bench, runs):
    (bench.folder / "comments.json").write_text(json.dumps(comments(runs)))
    (found,) = bench.json("board comments.json --out site")["history"]
    return found["commits"]


def test_the_slowdown_is_marked_and_the_change_of_machine_is_not(bench):
    commits = history(bench, list(made_up(0, is_paired=True))[::-1])
    assert [n for n, commit in enumerate(commits) if commit["step"]] == [9]
    assert commits[-1]["chained_ms"] / commits[0]["chained_ms"] == pytest.approx(1.25, rel=0.12)
    assert (bench.folder / "site/index.html").read_text().count("<img") == 2


def test_runs_that_are_not_paired_mark_nothing(bench):
    assert not any(commit["step"] for commit in history(bench, made_up(0, is_paired=False)))


def test_broken_commits_do_not_take_the_table_from_those_before(bench):
    def broken_from_13(variant):
        grade = "broken" if variant.code.depth >= 13 else "matches"
        return replace(variant, fidelity=FidelityFigures(grade), rtf=0.1)

    runs = [replace(r, variants=tuple(map(broken_from_13, r.variants))) for r in made_up(0, True)]
    (bench.folder / "comments.json").write_text(json.dumps(comments(runs)))
    assert {row["backend"] for row in bench.json("board comments.json")["rows"]} == {"11", "12"}


@pytest.fixture
def project(tmp_path):
    made = Project(tmp_path / "project")
    made.commit({"tts.py": WRAPPER, "mytts/voice.py": voice(0.02)})
    return made


def test_runs_record_their_commit_and_keep_one_name_for_trackers(project):
    bench, first = Bench(project.folder), project.git("rev-parse", "HEAD")
    bench(f"run {FUNCTION} {SMALL} --out plain.jsonl")
    second = project.commit({"mytts/voice.py": voice(0.06)})
    bench(f"run {FUNCTION} {SMALL} --revisions HEAD~1,HEAD --out paired.jsonl")
    project.write({"mytts/voice.py": voice()})
    bench(f"run {FUNCTION} {SMALL} --processes 1 --out edited.jsonl")
    (found,) = bench.json("board plain.jsonl paired.jsonl edited.jsonl")["history"]
    assert [(c["commit"], bool(c["step"])) for c in found["commits"]] == [
        (first, False),
        (second, True),
    ]

    plain, paired = (
        json.loads(bench(f"report {n}.jsonl --format bencher").stdout) for n in ("plain", "paired")
    )
    assert list(plain) == list(paired) == ["function[call=tts.py:speak]"]
    assert 60e6 < paired["function[call=tts.py:speak]"]["latency"]["value"] < 600e6
    listed = json.loads(bench("report paired.jsonl --format github-action-benchmark").stdout)
    assert {frozenset(each) for each in listed} == {frozenset(["name", "unit", "value"])}


@pytest.mark.parametrize(
    "culprit",
    [voice(0.05), voice(0.02, f"numpy.clip(4 * {SOUND}, -0.1, 0.1)")],
    ids=["slow", "clips"],
)
def test_the_manuals_bisect_recipe_finds_the_commit(project, culprit):
    project.git("tag", "v1.0")
    changes = [{"notes": "1"}, {"mytts/voice.py": culprit}, {"notes": "2"}, {"notes": "3"}]
    commits = [project.commit(files) for files in changes]
    manual = (ROOT / "docs/board.md").read_text()
    recipe = re.search(r"^    git bisect start.*?(?=\n\n)", manual, re.MULTILINE | re.DOTALL)[0]
    recipe = recipe.replace("--fail-slower 10", f"--fail-slower 40 {SMALL}")
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(
        ["bash", "-e", "-c", recipe],
        cwd=project.folder,
        env=os.environ | path,
        capture_output=True,
        text=True,
    )
    assert f"{commits[1]} is the first bad commit" in done.stdout, done.stderr
