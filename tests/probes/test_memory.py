import subprocess
import sys

import pytest

from bench._probes import limits, rss

MIB = 1 << 20
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs the kernel's high-water mark")


def peaks(backend):
    return {name: p["peak_rss_bytes"] / MIB for name, p in backend["memory"]["by_phase"].items()}


@on_linux
def test_a_brief_spike_is_seen_in_its_phase_alone(bench):
    bench.add_backend("def load(self, form):\n    costs.spike(200)\n    super().load(form)")
    found = peaks(bench.tone("planted")["backends"]["planted"])
    assert found["load"] - found["import"] == pytest.approx(200, rel=0.05)
    assert found["steady"] < found["import"] + 10


@on_linux
def test_a_child_counts_and_an_audit_does_not(bench):
    bench.add_backend("""
        def warm_up(self):
            compiler = "import time; held = b'x' * (150 << 20); time.sleep(0.6)"
            subprocess.run([sys.executable, "-c", compiler])

        def audit(self, request):
            costs.spike(500)
            return self.evidence()
    """)
    planted = bench.tone("planted")["backends"]["planted"]
    assert 150 < peaks(planted)["warm-up"] - peaks(planted)["import"] < 175
    assert planted["memory"]["peak_rss_bytes"] < 300 * MIB


@on_linux
def test_pages_shared_with_forked_children_count_once(bench):
    bench.add_backend("""
        def warm_up(self):
            self.held = b"x" * (200 << 20)
            for _ in range(4):
                if not os.fork():
                    time.sleep(1)
                    os._exit(0)
            time.sleep(0.5)
    """)
    found = peaks(bench.tone("planted")["backends"]["planted"])
    assert 200 <= found["warm-up"] - found["import"] < 240


def test_without_a_mark_memory_is_sampled_and_says_so(monkeypatch):
    def refuse(pid):
        raise FileNotFoundError

    monkeypatch.setattr(rss, "_reset_mark", refuse)
    program = "held = b'x' * (100 << 20); print(flush=True); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", program], **pipes) as process:
        process.stdout.readline()
        probe = rss.open_rss_probe(process.pid)
        assert 100 < probe.poll() / MIB < 130
        process.communicate(b"\n")
    assert "sampled" in probe.note


@pytest.mark.parametrize(
    "files",
    [
        {
            "a/cpu.max": "150000 100000",
            "a/b/cpu.max": "max 100000",
            "a/memory.max": "1000",
            "a/memory.stat": "file 500\nanon 300",
        },
        {
            "cpu/cpu.cfs_quota_us": "150000",
            "cpu/cpu.cfs_period_us": "100000",
            "memory/memory.limit_in_bytes": "1000",
            "memory/memory.stat": "total_rss 300",
        },
    ],
    ids=["v2", "v1"],
)
def test_a_containers_limits_are_found(tmp_path, monkeypatch, files):
    for name, content in (files | {"membership": "0::/a/b"}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content)
    monkeypatch.setattr(limits, "_CGROUPS", tmp_path)
    monkeypatch.setattr(limits, "_MEMBERSHIP", tmp_path / "membership")
    assert (limits.cpu_quota(), limits.common_threads(), limits.available_memory()) == (1.5, 1, 700)
