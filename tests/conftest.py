import gc
import os
import shutil
import sys
from contextlib import closing

import pytest
from hypothesis import settings

from bench import Cache
from command import Bench
from fork_server import ForkServer
from simulator import Simulation

_USERS_CACHE = Cache.default().root
_LONG = ("tests/fidelity/", "tests/plugins/", "tests/runner/", "tests/tune/")

# Many containers set these, and users do not. They hide output that was never flushed and files
# left in a user's folders, and each of the tests' hundreds of workers would compile bench anew.
# A mirror may need its HF_HUB_ variables, so those stay: api/test_hub.py runs on the defaults.
for variable in ("PYTHONUNBUFFERED", "PYTHONDONTWRITEBYTECODE"):
    os.environ.pop(variable, None)
sys.dont_write_bytecode = False

# With torch and transformers loaded there are a million objects for each full collection to visit.
gc.set_threshold(50_000)

# Each of xdist's workers gets its own cores, before torch can count them: thread pools that
# share a core spin for it.
if (worker := os.environ.get("PYTEST_XDIST_WORKER")) and hasattr(os, "sched_setaffinity"):
    cores, workers = sorted(os.sched_getaffinity(0)), int(os.environ["PYTEST_XDIST_WORKER_COUNT"])
    os.sched_setaffinity(0, cores[int(worker.removeprefix("gw")) :: workers] or cores)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """The folders with long tests go first, so that no core is left to finish one alone."""
    items.sort(key=lambda item: not item.nodeid.startswith(_LONG))


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        folder = tmp_path_factory.mktemp("cache")
        patch.setenv("BENCH_CACHE_DIR", str(folder))
        patch.setenv("COLUMNS", "200")
        yield folder
    shutil.rmtree(folder)  # It holds a gigabyte of weights, and pytest keeps old folders.


@pytest.fixture(scope="session", autouse=True)
def fork_server():
    with closing(ForkServer()) as Bench.fork_server:
        yield


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)


@pytest.fixture
def simulation(tmp_path):
    with Simulation(tmp_path) as entered:
        yield entered


@pytest.fixture(scope="session")
def program():
    """Finds a program that pip cannot install. CI may not skip for the lack of one."""

    def find(name):
        if not (path := shutil.which(name)):
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
        return path

    return find


@pytest.fixture(scope="module")
def browser(program):
    from playwright.sync_api import sync_playwright

    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"), args=quiet)


@pytest.fixture(scope="session")
def environment(private_cache):
    """Returns the Python of a `bench env`. The developer's own is borrowed, to spare gigabytes."""

    def obtain(name, *requirements):
        ours = private_cache / "environments" / name
        if not ours.exists() and (theirs := _USERS_CACHE / "environments" / name).is_dir():
            ours.parent.mkdir(exist_ok=True)
            ours.symlink_to(theirs)
        Bench(private_cache)(f"env create {name} {' '.join(requirements)}")
        return ours / "bin" / "python"

    return obtain
