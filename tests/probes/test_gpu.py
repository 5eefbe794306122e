"""The driver probes, against stand-ins for the drivers."""

import os
import subprocess
import sys
from types import SimpleNamespace

import pynvml
import pytest

from bench import Device
from bench._analysis.memory import Peaks
from bench._probes.gpu import DeviceMemory, NoCard, ProcessMemory, open_card
from bench._runner.measure.pool import tight_memory

MIB = 1 << 20
OURS = 42


def card(**figures):
    return SimpleNamespace(**({"name": "H100", "uuid": "GPU-aaa", "used": 0, "pids": {}} | figures))


@pytest.fixture
def nvidia(monkeypatch):
    """Patches the real module, so that a misspelt function fails here too."""
    cards = [card()]
    for name, answer in {
        "nvmlInit": lambda: None,
        "nvmlSystemGetDriverVersion": lambda: b"580.1",
        "nvmlDeviceGetCount": lambda: len(cards),
        "nvmlDeviceGetHandleByIndex": cards.__getitem__,
        "nvmlDeviceGetName": lambda c: c.name,
        "nvmlDeviceGetUUID": lambda c: c.uuid,
        "nvmlDeviceGetMemoryInfo": lambda c: SimpleNamespace(used=c.used, total=1000),
        "nvmlDeviceGetComputeRunningProcesses": lambda c: [
            SimpleNamespace(pid=pid, usedGpuMemory=used) for pid, used in c.pids.items()
        ],
    }.items():
        monkeypatch.setattr(pynvml, name, answer)
    return cards


def step(memory, *states, on):
    memory.reset()
    for state in states:
        vars(on).update(state)
        memory.poll()
    memory.finish_step()


def test_the_drivers_peak_is_polled_for(nvidia):
    memory = DeviceMemory(open_card(Device("cuda"), {}), OURS)
    step(memory, *({"pids": {OURS: used, 7: 900}} for used in (100, 300, 200)), on=nvidia[0])
    assert (memory.device, memory.note) == (300, None)


def test_what_a_workers_child_holds_counts_as_the_workers(nvidia):
    memory = DeviceMemory(open_card(Device("cuda"), {}), os.getpid())
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as server:
        step(memory, {"pids": {server.pid: 300, 7: 900}}, on=nvidia[0])
        server.communicate(b"\n")
    assert memory.device == 300


@pytest.mark.parametrize(
    ("before", "during"),
    [({}, {9999: 300}), ({}, {OURS: None}), ({}, {OURS: 0}), ({OURS: 700}, {OURS: 700})],
    ids=["host ids", "WSL", "zeroed", "a stranger with our id"],
)
def test_without_a_figure_for_the_process_there_is_only_labelled_growth(nvidia, before, during):
    vars(nvidia[0]).update(used=100, pids=before)
    memory = DeviceMemory(open_card(Device("cuda"), {}), OURS)
    step(memory, {"used": 400, "pids": during}, on=nvidia[0])
    nvidia[0].used += 250  # A rival's turn.
    step(memory, {"used": 700}, on=nvidia[0])
    assert (memory.device, memory.growth) == (None, 350)
    assert "containers" in memory.note


def test_nvidia_cards_are_matched_by_uuid_and_never_guessed(nvidia):
    nvidia.append(card(name="A100", uuid="GPU-bbb"))
    assert open_card(Device("cuda", uuid="bbb"), {"CUDA_VISIBLE_DEVICES": "0"}).name == "A100"
    assert open_card(Device("cuda"), {"CUDA_VISIBLE_DEVICES": "GPU-bb"}).name == "A100"
    by_bus = {"CUDA_VISIBLE_DEVICES": "1,0", "CUDA_DEVICE_ORDER": "PCI_BUS_ID"}
    assert open_card(Device("cuda"), by_bus).name == "A100"
    with pytest.raises(NoCard, match="cannot tell"):
        open_card(Device("cuda"), {"CUDA_VISIBLE_DEVICES": "1"})


def test_an_unsupported_reading_is_none(nvidia, monkeypatch):
    def unsupported(handle):
        raise pynvml.NVMLError(pynvml.NVML_ERROR_NOT_SUPPORTED)

    monkeypatch.setattr(pynvml, "nvmlDeviceGetUtilizationRates", unsupported)
    assert open_card(Device("cuda"), {}).busy_percent() is None


def test_a_nearly_full_card_is_tight(nvidia):
    nvidia[0].used = 700
    assert tight_memory(0, 100, [open_card(Device("cuda"), {})]) is None
    assert "GPU memory" in tight_memory(0, 300, [open_card(Device("cuda"), {})])


@pytest.fixture
def amdsmi(monkeypatch):
    """Handles come in another order than HIP's, and the APU reports little but GTT."""
    apu = {"pid": OURS, "mem": 0, "memory_usage": {"vram_mem": "N/A", "gtt_mem": 5 * MIB}}
    module = SimpleNamespace(
        amdsmi_init=lambda: None,
        amdsmi_get_processor_handles=lambda: [2, 0, 1],
        amdsmi_get_gpu_enumeration_info=lambda handle: {
            "hip_id": handle,
            "hip_uuid": f"GPU-00AB{handle}",
        },
        amdsmi_get_gpu_driver_info=lambda handle: {"driver_version": "N/A"},
        amdsmi_get_gpu_asic_info=lambda handle: {"market_name": f"card {handle}"},
        amdsmi_get_gpu_process_list=lambda handle: [apu],
        amdsmi_get_gpu_vram_usage=lambda handle: {"vram_used": 3, "vram_total": 512},
        amdsmi_get_gpu_activity=lambda handle: {"gfx_activity": "N/A"},
    )
    monkeypatch.setitem(sys.modules, "amdsmi", module)
    return module


def test_amd_figures_have_their_units_and_their_gaps(amdsmi):
    found = open_card(Device("rocm"), {})
    assert found.memory() == (3 * MIB, 512 * MIB)
    assert found.processes() == {OURS: ProcessMemory(5 * MIB, 5 * MIB)}
    assert (found.busy_percent(), found.driver) == (None, "")


@pytest.mark.parametrize(
    ("environment", "name"),
    [
        ({}, "card 0"),
        ({"HIP_VISIBLE_DEVICES": "1", "CUDA_VISIBLE_DEVICES": "2"}, "card 1"),
        ({"ROCR_VISIBLE_DEVICES": "1,2", "HIP_VISIBLE_DEVICES": "1"}, "card 2"),
        ({"ROCR_VISIBLE_DEVICES": "0, GPU-00ab2", "HIP_VISIBLE_DEVICES": "1"}, "card 2"),
    ],
)
def test_amd_cards_are_matched_through_the_visibility_filters(amdsmi, environment, name):
    assert open_card(Device("rocm"), environment).name == name


def test_amd_cards_are_counted_without_those_that_a_container_is_denied(amdsmi):
    amdsmi.amdsmi_get_processor_handles = lambda: [3, "N/A", 0, 2]
    found = [open_card(Device("rocm", index=index), {}).name for index in range(3)]
    assert found == ["card 0", "card 2", "card 3"]


def test_a_filter_that_names_no_known_amd_card_is_not_guessed_at(amdsmi):
    with pytest.raises(NoCard, match="cannot tell"):
        open_card(Device("rocm"), {"ROCR_VISIBLE_DEVICES": "GPU-ffff,1"})


def test_an_old_amdsmi_with_several_cards_is_not_guessed_at(amdsmi):
    del amdsmi.amdsmi_get_gpu_enumeration_info
    with pytest.raises(NoCard, match="cannot tell"):
        open_card(Device("rocm"), {})


@pytest.mark.parametrize(
    "source",
    ["print('advice'); raise KeyError('libamd_smi.so')", "def amdsmi_init(): raise OSError(34)"],
)
def test_an_amdsmi_that_cannot_start_is_a_reason(tmp_path, monkeypatch, capsys, source):
    (tmp_path / "amdsmi.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(NoCard, match="amdsmi is not usable"):
        open_card(Device("rocm"), {})
    sys.modules.pop("amdsmi", None)
    assert capsys.readouterr().out == ""


def test_an_apus_memory_is_its_gtt(amdsmi):
    """The readings are those published for gfx1150 and gfx1151."""
    use = {"vram_mem": 5348 << 10, "gtt_mem": 1800 * MIB}
    amdsmi.amdsmi_get_gpu_process_list = lambda handle: [{"pid": OURS, "memory_usage": use}]
    amdsmi.AmdSmiMemoryType = SimpleNamespace(GTT=2)
    amdsmi.amdsmi_get_gpu_memory_usage = lambda handle, kind: {2: 1800 * MIB}[kind]
    amdsmi.amdsmi_get_gpu_memory_total = lambda handle, kind: {2: 30_000 * MIB}[kind]
    found = open_card(Device("rocm"), {})
    assert found.processes()[OURS].device // MIB == 1805
    assert found.memory() == (1803 * MIB, 30_512 * MIB)

    amdsmi.amdsmi_get_gpu_vram_usage = lambda handle: {"vram_used": 20_000, "vram_total": 24_000}
    used, total = found.memory()
    assert total - used == 4000 * MIB


def test_a_drivers_figure_below_the_allocators_is_not_shown():
    assert Peaks(9, peak_device_bytes=5, peak_reserved_bytes=1500).by_name() == {
        "host": 9,
        "GPU reserved": 1500,
    }
    assert Peaks(peak_device_bytes=1800, peak_reserved_bytes=1500).by_name() == {"GPU": 1800}


def test_the_drivers_version_does_not_name_who_built_the_kernel(amdsmi):
    version = "Linuxversion6.19.8-200.fc43.x86_64(someone@somewhere)(gcc(GCC)15.2.1)#1SMP"
    amdsmi.amdsmi_get_gpu_driver_info = lambda handle: {"driver_version": version}
    assert open_card(Device("rocm"), {}).driver == "6.19.8"


def test_amdsmis_name_replaces_only_a_generic_one(amdsmi):
    generic = "AMD Radeon Graphics, 6 multiprocessors"
    assert open_card(Device("rocm", "Radeon RX 7600"), {}).name == "Radeon RX 7600"
    assert open_card(Device("rocm", generic), {}).name == "card 0"
    amdsmi.amdsmi_get_gpu_asic_info = lambda handle: {"market_name": "AMD Radeon Graphics"}
    assert open_card(Device("rocm", generic), {}).name == generic
