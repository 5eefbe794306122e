"""Each side runs its own code, however that is installed, or else it is a fallback."""

import py_compile
import shutil
import subprocess
import sys

import pytest

from bench import BenchError, InputError
from bench._plan.request import read_keywords, settings_from
from bench._plan.setup import set_up
from bench._registry import Registry
from project_with_history import computed

REGISTRY = Registry.discover()
PYTHON = sys.executable
ASK = f"{PYTHON} -m mytts"


def package(folder, word):
    return {
        f"{folder}mytts/__init__.py": "",
        f"{folder}mytts/__main__.py": "from mytts import core",
        f"{folder}mytts/core.py": f"print({word!r})",
    }


def two_versions(project, folder):
    project.commit(package(folder, "old"))
    project.commit(package(folder, "new"))


def installed(tmp_path, source):
    """Return the option that puts a site folder, set up by this code, on the path."""
    site = tmp_path / "site-packages"
    site.mkdir()
    (site / "sitecustomize.py").write_text(source)
    return site, f"env.PYTHONPATH={site}"


@pytest.mark.parametrize("folder", ["", "src/", "packages/engine/src/"])
def test_a_package_that_is_not_installed(project, sides, folder):
    two_versions(project, folder)
    assert sides(f"command={ASK}") == ["old", "new"]


FINDER = """
import importlib.machinery as m, sys
class Editable:
    def find_spec(name, path=None, target=None):
        return m.PathFinder.find_spec(name, [{!r}]) if name == "mytts" else None
sys.meta_path.append(Editable)
"""


@pytest.mark.parametrize("how", ["import sys; sys.path.insert(0, {!r})", FINDER])
def test_an_editable_install_in_any_layout(project, sides, tmp_path, how):
    two_versions(project, "odd/place/")
    project.write(package("odd/place/", "edited"))
    _, option = installed(tmp_path, how.format(str(project.folder / "odd/place")))
    assert sides(f"command={ASK},{option}") == ["old", "new"]
    assert sides(f"command={ASK},{option}", "HEAD,.") == ["new", "edited"]


def test_an_installed_copy_is_passed_over_or_else_found_out(project, sides, tmp_path):
    two_versions(project, "src/")
    site, option = installed(tmp_path, "")
    shutil.copytree(project.folder / "src/mytts", site / "mytts")
    assert sides(f"command={ASK},{option}") == ["old", "new"]

    project.git("rm", "-rq", "src")
    project.write({"ask.py": "import mytts.core"})
    two_versions(project, "odd/place/")
    for said in sides(f"command={PYTHON} ask.py,{option}"):
        assert said.startswith("It imported `mytts.core` from outside")
    assert sides(f"command={PYTHON} ask.py,env.PYTHONPATH=odd/place") == ["old", "new"]


def test_code_that_cannot_be_shown_to_be_the_revisions(project, sides):
    project.write({"ask.py": "print('hello')"})
    two_versions(project, "")
    assert all("Nothing shows that it ran" in said for said in sides("command=echo weights.bin"))
    assert all("ignored or replaced" in said for said in sides(f"command={PYTHON} -I ask.py"))


def test_a_path_into_the_working_tree_follows_the_revision(project, sides):
    project.commit({"ask.py": "print('old')"})
    project.commit({"ask.py": "print('new')"})
    assert sides(f"command={PYTHON} '{project.folder}/ask.py'") == ["old", "new"]


def test_a_new_wrapper_is_lent_and_a_new_module_is_not(project, sides):
    optional = "try: import mytts.fast\nexcept ImportError: print('slow')"
    project.commit(package("", "") | {"mytts/core.py": optional})
    project.write({"ask.py": "import mytts.core", "mytts/fast.py": "print('fast')"})
    assert sides(f"command={PYTHON} ask.py", "HEAD,.") == ["slow", "fast"]
    assert any("has no ask.py" in note for note in sides.notes)
    assert any("nobody else can repeat" in note for note in sides.notes)


def test_ignored_files_are_there_and_cannot_be_changed(project, sides):
    project.commit({"ask.py": "print(open('weights.bin').read()); open('weights.bin', 'w')"})
    project.commit({})
    before = project.state()
    assert sides(f"command={PYTHON} ask.py") == ["140", "140"]
    assert project.state() == before
    assert "Lent from the working tree: weights.bin." in sides.notes


def test_compiled_code_is_built_for_each_side_and_never_shared(project, sides, program):
    source = '#include <stdio.h>\nint main() {{ puts("{}"); }}'
    for word in ("old", "new"):
        project.commit({"speak.c": source.format(word)})
    build = f"{program('cc')} speak.c -o out"
    subprocess.run(build.split(), check=True)
    before = project.state()
    with pytest.raises(InputError, match=r"out holds code .* speak\.c.*build=make"):
        sides("command=./out")
    assert sides(f"command=./out,build={build}") == ["old", "new"]
    assert project.state() == before
    with pytest.raises(BenchError, match=r"Building `old@.*status 1") as failed:
        sides(f"command=./out,build={program('cc')} absent.c")
    assert any("absent.c" in said for said in sides.said)
    assert "absent.c" not in str([failed.value.cause, failed.value.remedy, sides.notes])


def test_each_side_may_have_options_of_its_own(project, sides):
    project.commit({"ask.py": "import os; print(os.environ['WORD'])"})
    options = f"command={PYTHON} ask.py,env.WORD=both,old.env.WORD=mine"
    assert sides(options, "HEAD,HEAD") == ["mine", "both"]


LOADERS = {
    "spec": """
import importlib.util as util
spec = util.spec_from_file_location("engine", {})
spec.loader.exec_module(util.module_from_spec(spec))
""",
    "runpy": "import runpy; runpy.run_path({})",
    "exec": "exec(open({}).read())",
}


@pytest.mark.parametrize("loader", LOADERS.values(), ids=LOADERS)
def test_code_that_is_loaded_by_its_path(project, sides, loader):
    project.commit({"engine.py": "print('old')"})
    project.commit({"engine.py": "print('new')"})
    for path in ("engine.py", str(project.folder / "engine.py")):
        project.write({"ask.py": loader.format(repr(path))})
        assert sides(f"command={PYTHON} ask.py") == ["old", "new"]

    project.write({"ask.py": loader.format(computed(project.folder / "engine.py"))})
    before = project.state()
    old, new = sides(f"command={PYTHON} ask.py")
    assert old.startswith("It used the working tree's engine.py, which is not as in")
    assert new == "new"
    assert project.state() == before


def test_the_working_trees_engine_is_noticed_also_when_its_bytecode_is_cached(project, sides):
    project.commit({"engine.py": "print('old')"})
    project.commit({"engine.py": "print('new')"})
    py_compile.compile(project.folder / "engine.py")
    project.write({"ask.py": LOADERS["spec"].format(computed(project.folder / "engine.py"))})
    assert "the working tree's engine.py" in sides(f"command={PYTHON} ask.py")[0]


def test_a_program_that_is_started_from_the_working_tree_is_noticed(project, sides):
    project.commit({"engine.sh": "echo old"})
    project.commit({"engine.sh": "echo new"})
    path = computed(project.folder / "engine.sh")
    project.commit({"ask.py": f"import subprocess; subprocess.run(['sh', {path}])"})
    old, new = sides(f"command={PYTHON} ask.py", "HEAD~2,HEAD")
    assert ("the working tree's engine.sh" in old, new) == (True, "new")


def test_a_script_or_settings_that_name_the_working_tree_follow_the_revision(project, sides):
    top = project.folder
    files = {".env": f"WORD='{top}/word.txt'", "ask.sh": f". '{top}/.env'; cat \"$WORD\""}
    project.commit(files | {"word.txt": "old"})
    project.commit({"word.txt": "new"})
    assert sides("command=sh ask.sh") == ["old", "new"]


def test_a_variable_that_names_the_working_tree_follows_the_revision(
    project, sides, tmp_path, monkeypatch
):
    project.commit({"ask.sh": 'cat "$ONE" "$TWO" "$1"', "word.txt": "o"})
    project.commit({"word.txt": "n"})
    (tmp_path / "alias").symlink_to(project.folder)
    monkeypatch.setenv("ONE", str(project.folder / "word.txt"))
    alias = tmp_path / "alias/word.txt"
    assert sides(f"command=sh ask.sh {alias},env.TWO={alias}") == ["ooo", "nnn"]


@pytest.mark.parametrize(
    ("keywords", "said"),
    [
        ({"revisions": "HEAD,nowhere"}, "no revision `nowhere`"),
        ({"revisions": "HEAD,--all"}, "no revision `--all`"),
        ({"revisions": "HEAD"}, "give two revisions"),
        ({"backends": "synthetic", "model": "tone"}, "does not run your code"),
        ({"backends": "function[folder=/]"}, "needs a git repository"),
    ],
)
def test_mistakes_are_refused_before_any_work(project, keywords, said):
    project.commit({})
    given = {"backends": "function[call=a.py:b]", "revisions": "HEAD,."} | keywords
    with pytest.raises(InputError, match=said):
        set_up(settings_from(read_keywords(given), REGISTRY), REGISTRY)
