"""What the runner does for a GPU, with a stand-in for the card."""

import re

import pytest

from command import SMALL

ENGINE = """
    calls = ""

    def check(self):
        return bench.Device("rocm", "Planted GPU", "gfx1100", uuid="8f3c9a2e")

    def load(self, form):
        super().load(form)
        pathlib.Path(os.environ["CARD"], str(os.getpid())).touch()

    def synchronize(self):
        if self.calls.endswith("r"):
            time.sleep(0.03)  # The kernels that the request launched.
        self.calls += "s"

    def exercise(self):
        time.sleep(0.1)
        self.calls += "x"

    def synthesize(self, request):
        self.calls += "r"
        return request

    def allocator_peaks(self):
        return bench.AllocatorPeaks(100, 200)

    def evidence(self):
        return bench.Evidence({}, details={"calls": self.calls})
"""
AMDSMI = """
    import os, psutil

    def users():
        return [int(pid) for pid in os.listdir(os.environ["CARD"]) if psutil.pid_exists(int(pid))]

    def amdsmi_init(): pass
    def amdsmi_get_processor_handles(): return [0]
    def amdsmi_get_gpu_driver_info(handle): return {"driver_version": "6.12"}
    def amdsmi_get_gpu_activity(handle):
        return {"gfx_activity": int(os.environ["SPIN"]) * bool(users())}
    def amdsmi_get_gpu_process_list(handle):
        return [{"pid": pid, "memory_usage": {"vram_mem": 3 << 30}} for pid in users()]
"""


@pytest.fixture
def gpu(bench):
    (bench.folder / "card").mkdir()
    bench.environment |= {"CARD": str(bench.folder / "card"), "SPIN": "0"}
    bench.add_backend(ENGINE)
    bench.add_module("amdsmi", AMDSMI)
    return bench


def test_each_turn_is_exercised_synchronised_and_probed(gpu):
    planted = gpu.tone("planted", f"{SMALL} --scenarios repeat")["backends"]["planted"]
    calls = planted["evidence"]["details"]["calls"]
    start, turn = "s" + "srs" + "s" + "srs" * 2, "x(xs)+" + "srs" * 2
    assert re.fullmatch(start + turn * 2, calls)
    assert all(sample["ms"] >= 30 for sample in gpu.lines("sample"))
    memory = planted["memory"]
    assert [memory[f"peak_{name}_bytes"] for name in ("device", "allocated", "reserved")] == [
        3 << 30,
        100,
        200,
    ]
    comment = gpu("report run.jsonl --format markdown").stdout
    assert "3072 MiB GPU" in comment
    assert "Planted GPU (gfx1100, driver 6.12)" in comment
    assert "8f3c9a2e" not in (gpu.folder / "run.jsonl").read_text()


def test_a_waiter_that_holds_the_gpu_makes_processes_alternate(gpu):
    gpu.environment["SPIN"] = "100"
    assert "keeps the GPU 100% busy" in " ".join(gpu.tone("a=planted,b=planted")["warnings"])
