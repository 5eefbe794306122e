import subprocess
import sys

import pytest

from bench import Cache


def write(content):
    return lambda target: target.write_bytes(content)


def test_an_entry_is_built_once_for_each_key(tmp_path):
    cache = Cache(tmp_path)
    first = cache.obtain("a/b.bin", ["key"], write(b"one"))
    assert cache.obtain("a/b.bin", ["key"], write(b"two")) == first
    assert cache.obtain("a/b.bin", ["other"], write(b"two")).path.read_bytes() == b"two"
    assert first.path.read_bytes() == b"one"


@pytest.mark.parametrize("damage", [b"", b"goo", b"gone"])
@pytest.mark.parametrize("suffix", ["", ".sha256"])
def test_a_damaged_entry_is_rebuilt(tmp_path, damage, suffix):
    cache = Cache(tmp_path)
    path = cache.obtain("b.bin", 1, write(b"good")).path
    path.with_name(path.name + suffix).write_bytes(damage)
    assert cache.obtain("b.bin", 1, write(b"rebuilt")).path.read_bytes() == b"rebuilt"


def test_a_build_that_stops_halfway_leaves_no_entry(tmp_path):
    def stop_halfway(target):
        target.write_bytes(b"ha")
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Cache(tmp_path).obtain("b.bin", 1, stop_halfway)
    assert Cache(tmp_path).find("b.bin", 1) is None


def test_processes_that_want_one_entry_build_it_once(tmp_path):
    program = """if True:
        import pathlib, sys, time, bench
        def build(target):
            print("built", end=" ")
            with target.open("wb", buffering=0) as file:
                file.write(b"first half, ")
                time.sleep(0.5)
                file.write(b"second half")
        print(bench.Cache(pathlib.Path(sys.argv[1])).obtain("b.bin", 1, build).path.read_text())
    """
    command = [sys.executable, "-c", program, str(tmp_path)]
    processes = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(3)]
    printed = sorted(process.communicate()[0].strip() for process in processes)
    assert printed == ["built first half, second half", *["first half, second half"] * 2]
