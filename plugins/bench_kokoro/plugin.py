from pathlib import Path

from bench import ModelSpec, Option, hookimpl
from bench.forms import ONNX_FILE, STAGES, TORCH_MODULE
from bench_kokoro.config import SAMPLE_RATE
from bench_kokoro.languages import voice_language


@hookimpl
def bench_models() -> list[ModelSpec]:
    return [
        ModelSpec(
            name="kokoro",
            summary="Kokoro-82M, 24 kHz speech in eight languages",
            model="bench_kokoro.model:Kokoro",
            forms={
                TORCH_MODULE: "bench_kokoro.torch_form:StockKokoro",
                STAGES: "bench_kokoro.stages.form:StagedKokoro",
                ONNX_FILE: "bench_kokoro.onnx_form:OnnxKokoro",
            },
            options=(
                Option(
                    "weights",
                    Path,
                    None,
                    "a checkpoint, its folder, an ONNX file or `random`",
                    executes=False,
                ),
                Option(
                    "voice",
                    Path,
                    None,
                    "an official voice's name, a .pt or .bin file, PACK:NAME, or a blend",
                    executes=False,
                ),
            ),
            output_rate=SAMPLE_RATE,
            packages=("kokoro", "transformers"),
            default_for="any",
            voice_language=voice_language,
        )
    ]


@hookimpl(optionalhook=True)
def bench_bare_scripts() -> dict[str, dict[str, str]]:
    return {"kokoro": dict.fromkeys(("cpu", "onnx"), "bench_kokoro.bare")}
