from pathlib import Path

from bench import ModelSpec, Option, hookimpl
from bench.forms import ONNX_FILE

_VOICE = "a name in rhasspy/piper-voices, or an .onnx file with its .onnx.json"


@hookimpl
def bench_models() -> list[ModelSpec]:
    return [
        ModelSpec(
            name="piper",
            summary="a Piper voice (VITS), with its sampling noise off",
            model="bench_piper.model:Piper",
            forms={ONNX_FILE: "bench_piper.form:OnnxPiper"},
            options=(Option("voice", Path, "en_US-ljspeech-medium", _VOICE, executes=False),),
            packages=("piper-tts",),
            search_limit=100,  # To learn a sentence's length, Piper must speak it.
        )
    ]
