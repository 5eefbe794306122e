"""Nothing that one revision made reaches the other by way of weights, caches or the real tree."""

import sqlite3
import sys
from contextlib import closing

import pytest

from bench._revisions import trial
from command import Bench
from project_with_history import computed, voice

PYTHON = sys.executable
SMALL = "--revisions HEAD,. --processes 1 --sentences 1 --scenarios novel --corpus short"
FUNCTION = f"--backends 'function[call=tts.py:speak]' {SMALL}"
EXPORT = "[ -d {0} ] || {{ mkdir -p {0}; cat word > {0}/model.onnx; }}; cat {0}/model.onnx"


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("XDG_CACHE_HOME", "HF_HOME"):
        monkeypatch.delenv(name, raising=False)
    return tmp_path


def statuses(report):
    return [row["status"] for row in report["backends"].values()]


@pytest.mark.parametrize("name", ["v2.onnx", "new.onnx", "new.ignored.onnx"])
def test_weights_that_replace_tracked_ones_are_part_of_the_change(project, sides, name):
    files = {".gitignore": "*.ignored.*", "models/a.onnx": "old", "ask.sh": "cat models/*"}
    project.commit(files)
    (project.folder / "models/a.onnx").unlink()
    project.write({f"models/{name}": "new", "models/voices.bin": "+"})
    assert [said.replace("+", "", 1) for said in sides("command=sh ask.sh", "HEAD,.")] == [
        "old",
        "new",
    ]
    assert any(f"weights that it tracks: models/{name}." in note for note in sides.notes)
    project.git("config", "--add", "bench.link", f"models/{name}")
    assert "new" in sides("command=sh ask.sh", "HEAD,.")[0]


def test_so_is_another_version_beside_them(project, sides):
    project.commit({"v1.onnx": "1", "ask.sh": "cat *.onnx"})
    project.write({"v2.onnx": "2", "vocoder.onnx": "v"})
    assert sides("command=sh ask.sh", "HEAD,.") == ["1v", "12v"]


@pytest.mark.parametrize("folder", [".cache", "models/exported", "~/.cache/mytts"])
@pytest.mark.parametrize("was_run", [False, True])
def test_each_side_makes_its_own_export(project, sides, home, folder, was_run):
    project.commit({".gitignore": ".cache\nmodels", "ask.sh": EXPORT.format(folder), "word": "old"})
    project.write({"word": "new"})
    if was_run:
        project.write({f"{folder.replace('~', '..')}/model.onnx": "new"})
    assert sides("command=sh ask.sh", "HEAD,.") == ["old", "new"]


def test_downloads_are_shared_and_kept(project, sides, home):
    first = 'mkdir -p "$HF_HOME"; printf + >> "$HF_HOME/model"; cat "$HF_HOME/model"'
    project.commit({"ask.sh": f"{first} ~/.cache/torch/a ~/.cache/mine/b cache/models--c/d.bin"})
    project.write({"../.cache/torch/a": "a", "../.cache/mine/b": "b", "cache/models--c/d.bin": "d"})
    project.git("config", "--add", "bench.link", "~/.cache/mine")
    assert sides("command=sh ask.sh", "HEAD,.") == ["+abd", "++abd"]
    assert (home / ".cache/huggingface/model").read_text() == "++"


def test_a_side_that_needs_the_users_caches_is_lent_them(project, home):
    reading = "open('cache/a.bin').read(); (pathlib.Path.home() / '.cache/mytts/b').read_text()"
    project.commit({"tts.py": voice() + reading})
    project.write({"cache/a.bin": "a", "../.cache/mytts/b": "b"})
    bench = Bench(project.folder)
    bench.environment["HOME"] = str(home)
    assert statuses(bench.run(FUNCTION)) == ["ok", "ok"]


def test_so_is_a_build(project, sides):
    project.commit({"ask.sh": "cat built"})
    project.write({"cache/a.bin": "a"})
    assert sides("command=sh ask.sh,build=cp cache/a.bin built", "HEAD,.") == ["a", "a"]


@pytest.mark.parametrize("path", ["'My Project'", "alias"])
def test_a_path_from_the_home_folder_follows_the_revision(project, sides, home, path):
    (home / "alias").symlink_to(project.folder)
    project.commit({"ask.sh": f"cd ~/{path}; printf + >> word; cat word ~/other", "word": "old"})
    project.write({"word": "new", "../other": "!"})
    before = project.state()
    assert sides("command=sh ask.sh", "HEAD,.") == ["old+!", "new+!"]
    assert project.state() == before


def test_a_database_in_the_working_tree_may_only_be_read(project, sides):
    with closing(sqlite3.connect(file := project.folder / "voice.bin")) as database:
        database.execute("create table said (text)")
    asking = "import sqlite3; sqlite3.connect({}, uri=True).execute({!r}); print('done')"
    reading = asking.format(computed(f"{file.as_uri()}?mode=ro"), "select * from said")
    project.commit({"read.py": reading, "write.py": asking.format(computed(file), "vacuum")})
    before = project.state()
    assert sides(f"command={PYTHON} read.py", "HEAD,.") == ["done"] * 2
    assert all("tried to write" in said for said in sides(f"command={PYTHON} write.py", "HEAD,."))
    assert project.state() == before


def test_a_write_that_was_stopped_is_the_reason_for_the_failure(project):
    project.commit({"tts.py": f"{voice()}open({computed(project.folder / 'last.txt')}, 'w')"})
    done = Bench(project.folder)(f"run {FUNCTION}", status=1)
    assert "fallback. It tried to write in the working tree" in done.stderr
    assert "__file__" in done.stderr


def test_a_program_that_writes_in_the_working_tree_ends_the_run(project):
    writing = f"import os; os.system('echo run >> \"%s\"' % {computed(project.folder / 'notes')})"
    project.commit({"tts.py": voice() + writing})
    assert "changes notes in your working tree" in Bench(project.folder).refuses(f"run {FUNCTION}")


@pytest.mark.parametrize("saves", [1, 3])
def test_the_users_own_edits_do_not(project, sides, monkeypatch, saves):
    project.commit({"ask.sh": ""})
    sides("command=sh ask.sh", "HEAD,.")
    texts = ["x" * length for length in range(1, saves + 1)]

    def meanwhile(*_):
        project.write({"notes": texts.pop()} if texts else {})
        return "started"

    monkeypatch.setattr(trial.time, "sleep", meanwhile)
    assert trial.try_side("old", sides.variants[0].checkout, meanwhile) == "started"


def test_a_fix_is_not_graded_against_the_audio_that_it_mends(project):
    project.commit({"tts.py": voice(audio="0 * tone[::2]")})
    project.write({"tts.py": voice()})
    # One round cannot tell the speed, but nothing trips.
    report = Bench(project.folder).run(f"{FUNCTION} --fail-slower 10", status=3)
    old, new = (row["fidelity"] for row in report["backends"].values())
    assert (old["grade"], old["deviations"], new["grade"]) == ("broken", ["silent"], "matches")
    assert (new["is_alone"], new["baseline"]) == (True, None)
