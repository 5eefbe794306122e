"""A change in what is installed is measured, or else its side has no figures."""

import importlib.util
import shutil
import sys

import pytest

from bench._revisions.requirements import Requirement

LISTS = {
    "requirements.txt": "# Ours\nfast-engine=={} ; python_version > '3'\n",
    "pyproject.toml": '[project]\ndependencies = ["Fast_Engine[gpu] == {}"]',
    "uv.lock": '[[package]]\nname = "fast-engine"\nversion = "{}"\n',
    "setup.py": 'setup(install_requires=["fast-engine=={}"])',
}


@pytest.fixture
def ask(project, tmp_path):
    """Options that run code which imports fast-engine 2.0. A linter is installed too."""
    for package, module in (("fast_engine", "engine"), ("linter", "linter")):
        about = f"../site-packages/{package}-2.0.dist-info"
        project.write(
            {
                f"../site-packages/{module}.py": "",
                f"{about}/METADATA": f"Name: {package}\nVersion: 2.0",
                f"{about}/RECORD": f"{module}.py,,",
            }
        )
    project.write({"ask.py": "import engine; print('ran')"})
    return f"command={sys.executable} ask.py,env.PYTHONPATH={tmp_path / 'site-packages'}"


@pytest.mark.parametrize("name", LISTS)
def test_a_side_that_imports_the_other_sides_version(project, sides, ask, name):
    for version in ("1.0", "2.0"):
        project.commit({name: LISTS[name].format(version)})
    old, new = sides(ask)
    assert old.startswith("It imported fast-engine 2.0, in which the revisions differ")
    assert f"its {name} asks for `==1.0`" in old
    assert new == "ran"
    assert sides(f"{ask},old.python={sys.executable}") == ["ran", "ran"]


def test_a_package_that_only_the_other_side_asks_for(project, sides, ask):
    project.commit({})
    project.commit({"requirements.txt": "fast-engine"})
    old, new = sides(ask)
    assert ("its own does not ask for it" in old, new) == (True, "ran")


def test_changes_that_the_installed_packages_suit(project, sides, ask):
    project.commit({"requirements.txt": "fast-engine>=1.0\nlinter==1.0"})
    project.commit({"requirements.txt": "fast-engine>=1.5,<3\nlinter==2.0", "Makefile": "all:"})
    assert sides(ask) == ["ran", "ran"]


def test_an_installed_build_of_changed_sources(project, sides, ask, tmp_path):
    built = importlib.util.find_spec("numpy.random._common").origin
    shutil.copy(built, tmp_path / "site-packages/_kernel.so")
    finding = "import importlib.util; print(bool(importlib.util.find_spec('_kernel')))"
    project.commit({"ask.py": finding, "native/kernel.c": "old"})
    project.commit({"native/kernel.c": "new"})
    assert all("installed build of `_kernel`" in said for said in sides(ask))
    assert sides(ask, "HEAD,.") == ["True", "True"]


def test_changed_packages_of_node_need_a_build(project, sides):
    project.commit({"ask.sh": "echo ran", "package-lock.json": "1"})
    project.commit({"package-lock.json": "2"})
    assert all("build=npm ci" in said for said in sides("command=sh ask.sh"))
    assert sides("command=sh ask.sh,build=true") == ["ran", "ran"]


@pytest.mark.parametrize(
    ("versions", "allowed"),
    [
        ("", True),
        ("==2.10", True),
        (">=2.9,<3", True),
        ("~=2.3", True),
        ("~=2.3.0", False),
        ("!=2.10.0", False),
        (">2.10", False),
        ("@https://example.org/a.whl", False),
    ],
)
def test_which_versions_a_requirement_allows(versions, allowed):
    assert Requirement("a", versions, "requirements.txt").allows("2.10.0+cpu") == allowed
