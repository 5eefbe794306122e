"""Whatever a side writes, the user's files stay as they are."""

import os
import shutil
import sys
import tempfile
import venv
from pathlib import Path

import pytest

from bench import InputError
from bench._api.cache import Cache
from bench._revisions import room
from bench._revisions.copying import clone, copy, size_on_disk
from project_with_history import computed

PYTHON = sys.executable
APPEND = {"ask.sh": 'for name; do printf + >> "$name"; tail -c 2 "$name"; done'}


def test_writes_through_links_and_into_large_files_and_folders(project, sides, tmp_path):
    project.write({"../shared/a": "a", "../shared/b": "b", "../c": "c", "real/d": "d"})
    project.link("tracked", "../shared")
    project.commit(APPEND | {".gitignore": "*.bin\n/real\n/many"})
    project.link("folder.bin", tmp_path / "shared")
    project.link("file.bin", "../c")
    project.link("inside.bin", project.folder / "real")
    project.write({f"many/{n}": "e" * (n == 7) for n in range(5001)})
    with (project.folder / "large.bin").open("wb") as large:
        large.seek(17 << 20)
        large.write(b"f")
    before = project.state()
    names = "tracked/a folder.bin/b file.bin inside.bin/d many/7 large.bin"
    assert sides(f"command=sh ask.sh {names}", "HEAD,.") == ["a+b+c+d+e+f+"] * 2
    assert project.state() == before
    assert [(tmp_path / name).read_text() for name in ("shared/a", "shared/b", "c")] == [*"abc"]


def test_weights_may_be_mapped_for_writing(project, sides):
    code = "import mmap; f = open('weights.bin', 'r+b'); m = mmap.mmap(f.fileno(), 0); print(m[:])"
    project.commit({"ask.py": f"{code}; m[0] = 57"})
    assert sides(f"command={PYTHON} ask.py", "HEAD,.") == ["b'140'"] * 2
    assert (project.folder / "weights.bin").read_text() == "140"


@pytest.mark.parametrize("writing", ["open({}, 'w')", "import os; os.remove({})"])
def test_python_that_finds_the_working_tree_may_only_read(project, sides, writing):
    path = computed(project.folder / "weights.bin")
    project.commit({"read.py": f"print(open({path}).read())", "write.py": writing.format(path)})
    before = project.state()
    assert sides(f"command={PYTHON} read.py", "HEAD,.") == ["140"] * 2
    assert all("tried to write" in said for said in sides(f"command={PYTHON} write.py", "HEAD,."))
    assert project.state() == before


@pytest.fixture
def site(project, monkeypatch):
    """That of an active environment in the tree, with a package and its script."""
    venv.create(folder := project.folder / ".venv", symlinks=True)
    (site,) = folder.glob("lib/*/site-packages")
    (site / "helper.py").write_text("word = 'installed'")
    (folder / "bin/tool").write_text(f"#!/bin/sh\nexec '{folder}/bin/python' \"$@\"")
    (folder / "bin/tool").chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}/bin{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("VIRTUAL_ENV", str(folder))
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    return site


def test_an_environment_in_the_tree_is_each_sides_own(project, sides, site):
    syncing = 'printf + >> "$VIRTUAL_ENV/synced"; cat .venv/synced; touch node_modules/a/cache'
    asking = "import helper; print(helper.word); open(helper.__file__, 'w')"
    project.commit({".gitignore": ".venv", "ask.py": asking, "ask.sh": f"{syncing}; tool ask.py"})
    project.write({"node_modules/a/index.js": ""})
    (site / "library.so").write_text("large")
    before = project.state()
    assert sides("command=sh ask.sh,python=.venv", "HEAD,.") == ["+installed"] * 2
    assert project.state() == before
    assert not any(variant.python.startswith(str(project.folder)) for variant in sides.variants)
    assert (site / "library.so").stat().st_nlink == 3


def test_a_build_installs_into_its_sides_environment(project, sides, site):
    installing = f'cp word.py "$VIRTUAL_ENV/{site.relative_to(project.folder / ".venv")}/helper.py"'
    files = {".gitignore": ".venv", "ask.py": "import helper", "install.sh": installing}
    project.commit(files | {"word.py": "print('old')"})
    project.commit({"word.py": "print('new')"})
    before = project.state()
    assert sides("command=python ask.py,build=sh install.sh") == ["old", "new"]
    assert project.state() == before


def test_an_environment_that_the_build_makes_is_not_copied_first(project, sides, site):
    (uv := project.folder / "uv").write_text("#!/bin/sh\nmkdir .venv && echo made > .venv/word")
    uv.chmod(0o755)
    project.commit({".gitignore": ".venv", "ask.sh": "cat .venv/word"})
    options = f"command=sh ask.sh,build=uv sync,env.PATH={project.folder}:{os.defpath}"
    assert sides(options, "HEAD,.") == ["made", "made"]


@pytest.fixture
def data(project, monkeypatch):
    """Ignored data, on a disk that cannot clone."""
    project.commit({".gitignore": "/data\n*.bin", "ask.sh": "wc -c < data/clips"})
    project.write({"data/clips": "x" * (3 << 20)})
    monkeypatch.setattr(room, "clone", lambda source, target: False)


def test_a_long_copy_is_announced(data, sides, monkeypatch):
    monkeypatch.setattr(room, "_WORTH_SAYING", 1 << 20)
    sides("command=sh ask.sh", "HEAD,.")
    assert sides.said[0].startswith("Copying 6 MiB for the two sides, of which 6 MiB is data.")


def test_what_does_not_fit_is_refused_with_a_remedy(project, data, sides, monkeypatch):
    usage = shutil.disk_usage(project.folder)._replace(free=5 << 20)
    monkeypatch.setattr(shutil, "disk_usage", lambda folder: usage)
    with pytest.raises(InputError, match="6 MiB is data, and only 5 MiB is free") as refused:
        sides("command=sh ask.sh", "HEAD,.")
    project.follow(refused.value.remedy)
    assert sides("command=sh ask.sh", "HEAD,.") == [str(3 << 20)] * 2


def test_a_temporary_folder_inside_the_tree_is_not_copied_into_itself(
    project, monkeypatch, request
):
    project.commit({"ask.sh": "find out -type f | wc -l"})
    (project.folder / "out").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(project.folder / "out"))
    assert request.getfixturevalue("sides")("command=sh ask.sh", "HEAD,.") == ["0", "0"]


@pytest.mark.skipif(not Path("/dev/shm").is_dir(), reason="needs a folder in memory")
def test_copies_go_to_the_repositorys_disk_and_not_into_memory(project, monkeypatch, tmp_path):
    monkeypatch.delenv("TMPDIR", raising=False)
    monkeypatch.setattr(tempfile, "tempdir", "/dev/shm")
    assert room.folder_on_disk_of(project.folder, Cache(tmp_path)) == tmp_path / "revisions"
    monkeypatch.setenv("TMPDIR", "/dev/shm")
    assert room.folder_on_disk_of(project.folder, Cache(tmp_path)) is None


def test_a_sparse_file_stays_sparse(tmp_path):
    with (source := Path(tmp_path, "source")).open("wb") as file:
        for at in (0, 9 << 20):
            file.seek(at)
            file.write(os.urandom(5000))
        file.truncate(20 << 20)
    copy(source, target := tmp_path / "target")
    assert target.read_bytes() == source.read_bytes()
    assert size_on_disk(target) <= size_on_disk(source)


@pytest.mark.skipif(sys.platform != "linux", reason="Linux's way of cloning")
def test_a_file_is_cloned_where_the_disk_can(tmp_path, monkeypatch):
    asked = []
    monkeypatch.setattr("fcntl.ioctl", lambda target, request, source: asked.append(request))
    (tmp_path / "source").write_text("weights")
    assert clone(tmp_path / "source", tmp_path / "target")
    assert asked == [0x40049409]
