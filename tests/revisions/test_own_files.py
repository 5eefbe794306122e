"""Each side gets its own files, the user's weights and ignored files, and no others."""

import sys

import pytest

from bench import InputError

SHOW = {"ask.sh": 'for name; do cat "$name" 2>/dev/null || printf -; done'}
ASK = "command=sh ask.sh"


def test_an_untracked_file_belongs_to_the_working_tree_alone(project, sides):
    project.commit(SHOW | {"conf.d/base.json": "b"})
    project.write({"conf.d/quality.json": "q"})
    assert sides(f"{ASK} conf.d/base.json conf.d/quality.json", "HEAD,.") == ["b-", "bq"]
    first = sides.variants[1].side.revision
    assert first.edits
    assert not any("same files" in note for note in sides.notes)
    assert sides.notes[0].endswith("untracked and not ignored: conf.d/quality.json.")

    project.write({"conf.d/quality.json": "r"})
    sides(ASK, "HEAD,.")
    assert sides.variants[1].side.revision.edits != first.edits


def test_a_file_that_only_the_working_tree_tracks_is_not_lent(project, sides):
    project.commit(SHOW)
    project.commit({"fast.json": "f", "new.onnx": "w"})
    project.write({"staged.json": "s"})
    project.git("add", "staged.json")
    assert sides(f"{ASK} fast.json new.onnx staged.json", "HEAD~,.") == ["---", "fws"]


def test_untracked_weights_are_lent_and_named_and_are_no_edit(project, sides):
    project.commit(SHOW)
    files = {"v.onnx": "1", "v.onnx.json": "2", "hub/model.pth": "3", "hub/config.json": "4"}
    project.write(files)
    assert sides(f"{ASK} {' '.join(files)}", "HEAD,.") == ["1234"] * 2
    assert not sides.variants[1].side.revision.edits
    lent = "v.onnx, v.onnx.json, weights.bin, hub/config.json, hub/model.pth"
    assert f"Lent from the working tree: {lent}." in sides.notes

    project.write({f"{n}.bin": "" for n in range(30)})
    sides(ASK, "HEAD,.")
    assert sides.notes[-1].endswith("and 29 more.")


def test_a_wrapper_may_be_named_as_a_module(project, sides):
    project.commit({"engine.py": "print('old')"})
    project.write({"engine.py": "print('new')", "ask.py": "import engine"})
    assert sides(f"command={sys.executable} -m ask", "HEAD,.") == ["old", "new"]


def test_an_edit_that_git_was_told_to_overlook_is_an_edit(project, sides):
    project.commit(SHOW | {"local.ini": "old"})
    project.git("update-index", "--skip-worktree", "local.ini")
    sides(ASK, "HEAD,.")
    assert not sides.variants[1].side.revision.edits
    project.write({"local.ini": "new"})
    assert sides(f"{ASK} local.ini", "HEAD,.") == ["old", "new"]
    assert sides.variants[1].side.revision.edits


@pytest.mark.parametrize("revisions", ["HEAD~,HEAD", "HEAD~,."])
def test_links_into_the_repository_reach_the_sides_own_file(project, sides, tmp_path, revisions):
    (tmp_path / "alias").symlink_to(project.folder)
    links = {
        "absolute": project.folder / "conf/word",
        "aliased": tmp_path / "alias/conf/word",
        "relative": "conf/word",
        "round": f"../{project.folder.name}/conf/word",
        "ignored.bin": project.folder / "conf/word",
    }
    for name, target in (links | {"folder": project.folder / "conf"}).items():
        project.link(name, target)
    project.commit(SHOW | {"conf/word": "o"})
    project.commit({"conf/word": "n"})
    assert sides(f"{ASK} {' '.join(links)} folder/word", revisions) == ["o" * 6, "n" * 6]


def test_paths_that_leave_the_repository_reach_the_real_content(project, sides, tmp_path):
    project.write({"../hub/blobs/1f": "w", "../hub/notes": "n", "../vocabulary": "v"})
    project.link("../hub/snapshots/main/model.onnx", "../../blobs/1f")
    project.link("tracked", "../hub/snapshots/main")
    project.link("above", "..")
    project.link("loop", "loop")
    project.commit(SHOW)
    project.link("untracked", tmp_path / "hub/snapshots/main")
    names = "tracked/model.onnx untracked/model.onnx tracked/../../notes"
    assert sides(f"{ASK} {names} ../vocabulary above/vocabulary", "HEAD,.") == ["wwnvv"] * 2


def test_a_model_cache_in_the_tree_is_lent_and_a_compilers_is_not(project, sides):
    project.commit(SHOW | {".gitignore": "/hub\n/target\n*.bin"})
    project.write({"hub/CACHEDIR.TAG": "", "hub/models--a--b/blobs/1f": "w"})
    project.write({"target/CACHEDIR.TAG": "", "target/speak.d": "t"})
    assert sides(f"{ASK} hub/models--a--b/blobs/1f target/speak.d", "HEAD,.") == ["w-"] * 2


def test_a_submodule_has_each_sides_commit_and_the_users_weights(project, sides):
    project.write(SHOW)
    inner = project.add_submodule("inner", {"word": "o"})
    inner.commit({"word": "n"})
    project.commit({})
    inner.write({"weights.bin": "w", "new.json": "j"})
    ask = f"{ASK} inner/word inner/weights.bin inner/new.json"
    assert sides(ask) == ["ow-", "nw-"]
    assert sides(ask, "HEAD~,.") == ["ow-", "nwj"]


def test_a_library_built_from_a_changed_submodule_is_not_shared(project, sides):
    project.write({".gitignore": "*.so", "engine.so": "built from the new", **SHOW})
    inner = project.add_submodule("inner", {"engine.c": "old"})
    inner.commit({"engine.c": "new"})
    project.commit({})
    with pytest.raises(InputError, match=r"engine\.so .* inner/engine\.c"):
        sides(f"{ASK} engine.so", "HEAD~,.")
    assert sides(f"{ASK} engine.so,build=cp inner/engine.c engine.so") == ["old", "new"]
    assert sides(f"{ASK} engine.so", "HEAD,.") == ["built from the new"] * 2

    project.git("submodule", "deinit", "--force", "inner")
    with pytest.raises(InputError, match="inner, which is not checked out"):
        sides(ASK)


def test_nor_is_a_library_that_was_built_outside_the_repository(project, sides):
    project.commit(SHOW | {"engine.c": "old", "../built/engine.so": "built from the new"})
    project.commit({"engine.c": "new"})
    project.link("out", "../built")
    with pytest.raises(InputError, match="out holds code"):
        sides(f"{ASK} out/engine.so")
    assert sides(f"{ASK} out/engine.so,build=cp engine.c out/engine.so") == ["old", "new"]


@pytest.mark.parametrize("index", ["--sparse-index", "--no-sparse-index"])
def test_in_a_sparse_checkout_both_sides_have_every_file(project, sides, index):
    project.commit(SHOW | {"near/word": "o", "far/word": "f"})
    project.git("sparse-checkout", "set", "--cone", index, "near")
    project.write({"near/word": "n"})
    before = project.state()
    assert sides(f"{ASK} near/word far/word", "HEAD,.") == ["of", "nf"]
    assert sides.variants[1].side.changed == {"near/word"}
    assert project.state() == before


def test_a_partial_clone_is_completed_elsewhere(project, sides, tmp_path, monkeypatch):
    project.commit(SHOW | {"word": "old"})
    project.commit({"word": "new"})
    project.git("config", "uploadpack.allowFilter", "true")
    clone = project.cloned(tmp_path / "clone", "--filter=blob:none")
    monkeypatch.chdir(clone.folder)
    before = clone.state()
    assert sides(f"{ASK} word") == ["old", "new"]
    assert clone.state() == before

    project.folder.rename(tmp_path / "away")
    with pytest.raises(InputError, match=r"fatal: .*--refetch") as refused:
        sides(f"{ASK} word")
    (tmp_path / "away").rename(project.folder)
    clone.follow(refused.value.remedy)
    project.folder.rename(tmp_path / "away")
    assert sides(f"{ASK} word") == ["old", "new"]


@pytest.fixture
def lfs_clone(project, program, tmp_path, monkeypatch):
    program("git-lfs")
    project.git("lfs", "install", "--local")
    project.git("lfs", "track", "*.onnx")
    project.commit(SHOW | {"voice.onnx": "old"})
    project.commit({"voice.onnx": "new"})
    monkeypatch.setenv("GIT_LFS_SKIP_SMUDGE", "1")
    clone = project.cloned(tmp_path / "clone")
    clone.git("lfs", "install", "--local", "--skip-repo")
    monkeypatch.chdir(clone.folder)
    return clone


def test_lfs_files_are_downloaded_elsewhere(lfs_clone, sides):
    before = lfs_clone.state()
    assert sides(f"{ASK} voice.onnx", "HEAD~,.") == ["old", "new"]
    assert lfs_clone.state() == before


def test_lfs_files_out_of_reach_are_refused_with_a_remedy(project, lfs_clone, sides, tmp_path):
    lfs_clone.git("lfs", "pull")
    project.folder.rename(tmp_path / "away")
    with pytest.raises(InputError, match=r"fatal: voice\.onnx: smudge") as refused:
        sides(f"{ASK} voice.onnx")
    (tmp_path / "away").rename(project.folder)
    lfs_clone.follow(refused.value.remedy)
    project.folder.rename(tmp_path / "away")
    before = lfs_clone.state()
    assert sides(f"{ASK} voice.onnx") == ["old", "new"]
    assert lfs_clone.state() == before
