"""Each backend on its real hardware. A model's backends share one run, so they can be compared."""

import os
from dataclasses import dataclass

import pytest

pytestmark = [pytest.mark.hardware, pytest.mark.slow(reason="needs a GPU")]

IS_OFFLINE = bool(os.environ.get("BENCH_OFFLINE"))
MIB = 1 << 20
# Each model has some 300 MiB of weights. A figure in the wrong unit falls outside.
PLAUSIBLE_BYTES = range(200 * MIB, 100_000 * MIB)
MODEL_FLAGS = {"kokoro": "", "gpt-sovits": "--weights random"}
LIBRARIES = {"cuda": "cudnn", "rocm": "miopen", "cpu": "onednn"}
PROVIDERS = {
    "cuda": "CUDAExecutionProvider",
    "rocm": "MIGraphXExecutionProvider",
    "cpu": "CPUExecutionProvider",
}


@dataclass(frozen=True)
class Case:
    model: str
    kind: str
    label: str
    backend: str
    has_library: bool

    def __str__(self):
        return f"{self.model}-{self.kind}-{self.label}"

    @property
    def is_onnx(self):
        return self.label.startswith("onnx")

    @property
    def run(self):
        """Cases with the same number share a run. Offline, the most important have the first."""
        if not IS_OFFLINE:
            return int(self.model != "kokoro")
        is_compiled = self.label in ("compile", "reduce-overhead")
        return 2 * is_compiled + (self.model != "kokoro")


def cases():
    """The first of each model and kind is the baseline."""
    for kind, labels in {
        "cuda": "cuda cuda-no-cudnn compile reduce-overhead cudagraph onnx-cuda",
        "rocm": "rocm rocm-miopen rocm-miopen-fast compile reduce-overhead cudagraph onnx-migraphx",
        "mps": "mps",
        "cpu": "cpu cpu-no-onednn compile onnx",
    }.items():
        for label in labels.split():
            backend = {
                "compile": f"compile[device={kind}]",
                "reduce-overhead": f"compile[device={kind},mode=reduce-overhead]",
            }.get(label, label)
            has_library = label not in ("cuda-no-cudnn", "rocm", "cpu-no-onednn")
            yield Case("kokoro", kind, label, backend, has_library)
            if not label.startswith(("onnx", "reduce-overhead")):
                yield Case("gpt-sovits", kind, label, backend, has_library)


# No ONNX file holds random weights.
CASES = sorted((c for c in cases() if not (IS_OFFLINE and c.is_onnx)), key=lambda case: case.run)


def each(where=lambda case: True):
    return pytest.mark.parametrize("case", list(filter(where, CASES)), ids=str)


@pytest.fixture
def row(request, case, kind, run_of):
    """The backend's part of the JSON report. With `-k`, the run has only what was selected."""
    if case.kind != kind:
        pytest.skip("it is for other hardware")
    selected = {
        item.callspec.params["case"]
        for item in request.session.items
        if item.module is request.module
    }
    baseline, *others = (c for c in CASES if (c.model, c.kind) == (case.model, kind))
    entered = [
        baseline,
        *(other for other in others if other in selected and other.run == case.run),
    ]
    backends = ",".join(f"{c.label}={c.backend}" for c in entered)
    rows = run_of(case.model, MODEL_FLAGS[case.model], backends)
    assert rows, "`bench run` made no record; see its message"
    found = rows[case.label]
    if found["status"] == "unavailable" and case != baseline:
        pytest.skip(f"{case.label}: {found['reason']}")
    if IS_OFFLINE and "Raise --budget" in (found["reason"] or ""):
        pytest.skip(f"{case.label} needs more time than the offline form has")
    assert found["status"] == "ok", found["reason"]
    return found


@each()
def test_it_answers_every_request_on_the_device(case, row):
    assert row["device"]["kind"] == case.kind
    assert (row["skipped"], row["failed_requests"]) == (0, {})
    assert row["novel"]["n"] == row["repeat"]["n"] == row["revisit"]["n"] > 0


@each()
def test_the_output_is_right(case, row):
    fidelity = row["fidelity"]
    assert fidelity["grade"] in ("matches", "close"), fidelity
    if case.model == "kokoro" and not case.is_onnx:  # The community's file is 3 dB louder.
        assert abs(fidelity["gain_db"]) < 1


@each(lambda case: not case.is_onnx)
def test_torch_reads_back_its_device_and_switches(case, row):
    settings, details = row["evidence"]["settings"], row["evidence"]["details"]
    assert settings["device"] == case.kind
    assert details["weights_on"] == case.kind.replace("rocm", "cuda")
    if case.kind == "mps":
        assert settings["cpu_fallback"] is False
        assert row["device"]["name"].startswith("Apple M")
    else:
        assert settings[LIBRARIES[case.kind]] is case.has_library
    find_mode = "2" if case.label == "rocm-miopen-fast" else None
    assert settings.get("MIOPEN_FIND_MODE") == find_mode


# Inductor's replays name no operators, and of the two models only Kokoro has convolutions.
@each(lambda c: c.model == "kokoro" and not c.is_onnx and c.label not in ("mps", "reduce-overhead"))
def test_the_librarys_kernels_follow_its_switch(case, row):
    library = LIBRARIES[case.kind].replace("onednn", "mkldnn")
    calls = row["evidence"]["details"][f"{library}_calls"]
    assert "convolution" in calls if case.has_library else calls == "none"


@each(lambda case: case.label in ("compile", "reduce-overhead", "cudagraph"))
def test_graphs_are_made_and_then_reused(case, row):
    def total(count, occasions=row["counts"]):
        return sum(row["counts"][when]["totals"].get(count, 0) for when in occasions)

    made = "captures" if case.label == "cudagraph" else "graphs"
    assert total(made, ["cold"]) > 0
    assert total(made, ["repeat", "revisit"]) == 0
    if case.label == "reduce-overhead":
        assert total("cudagraph_recordings") > 0


@each(lambda case: case.is_onnx)
def test_the_provider_takes_nodes(case, row):
    evidence = row["evidence"]
    assert evidence["settings"]["provider"] == PROVIDERS[case.kind]
    if case.kind != "cpu":
        taken, total = map(int, evidence["details"]["nodes_on_provider"].split(" of "))
        assert 0 < taken <= total


@each(lambda case: not case.is_onnx)
def test_the_allocator_holds_the_weights(case, row):
    allocated, reserved = (row["memory"][f"peak_{n}_bytes"] for n in ("allocated", "reserved"))
    if case.kind == "cpu":
        assert (allocated, reserved) == (None, None)
    elif case.kind == "mps":
        assert allocated is None
        assert int(reserved) in PLAUSIBLE_BYTES
    else:
        assert int(allocated) in PLAUSIBLE_BYTES
        assert allocated <= reserved


@each()
def test_the_driver_sees_the_process(case, row):
    memory = row["memory"]
    assert int(memory["peak_rss_bytes"]) in PLAUSIBLE_BYTES
    if memory["peak_device_bytes"] is None:
        reason = memory["reasons"]["peak_device_bytes"]
        assert reason
        if case.kind in ("cuda", "rocm"):
            pytest.skip(reason)
    else:
        assert case.kind in ("cuda", "rocm")
        assert memory["peak_device_bytes"] in PLAUSIBLE_BYTES
