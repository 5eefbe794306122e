import pytest
import torch

pytestmark = pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine with no GPU")


def test_without_an_amd_card_rocm_says_why_before_any_download(bench):
    bench.environment |= {
        name: str(bench.folder / "empty") for name in ("HF_HOME", "BENCH_CACHE_DIR")
    }
    shown = bench("run --backends rocm,rocm-miopen", status=1).stdout
    assert "`rocm`: unavailable" in shown
    assert "The same goes for `rocm-miopen`" in " ".join(shown.split())
    assert "AMD GPU" in shown
    assert not [path for path in bench.folder.rglob("*") if path.is_file()]
    assert not (bench.folder / "results").exists()


def test_doctor_gives_a_remedy_for_each_unavailable_backend(bench):
    bench.environment["MIOPEN_FIND_MODE"] = "2"
    shown = " ".join(bench("doctor").stdout.split())
    assert f"torch {torch.__version__.partition('+')[0]}" in shown
    assert "Ready: cpu" in shown
    assert "rocm, rocm-miopen, rocm-miopen-fast: torch" in shown
    assert "pip install onnxruntime-gpu" in shown
    assert "MIOPEN_FIND_MODE=2 is overridden by rocm, rocm-miopen, compile, cudagraph." in shown
