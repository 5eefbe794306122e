"""The form `bench.forms.STAGES`. Torch is imported late, since an export may run without it."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from bench import Artifact
from bench.forms import Flow, Stage, Step
from bench_kokoro.config import (
    CONFIG,
    HARMONICS,
    MAX_PHONEMES,
    PITCHES_PER_FRAME,
    SAMPLE_RATE,
    SAMPLES_PER_FRAME,
    SAMPLES_PER_PITCH,
    VOCABULARY,
)
from bench_kokoro.onnx_form import feeds

_ONNX_USE = "model.onnx runs as it is in the `kokoro-onnx` package, faster than its own file."


def _step(module: str, inputs: str, output: str) -> Step:
    return Step(module, tuple(inputs.split()), output, is_recurrent=module.endswith("lstm"))


_TEXT = (
    _step("albert_embedding", "input_ids", "hidden"),
    *[_step("albert_layer", "hidden", "hidden")] * CONFIG["plbert"]["num_hidden_layers"],
    _step("duration_features", "hidden style", "features"),
    *(
        step
        for layer in range(CONFIG["n_layer"])
        for step in (
            _step(f"duration_{layer}_lstm", "features", "context"),
            _step(f"duration_{layer}_norm", "context style", "features"),
        )
    ),
    _step("durations_lstm", "features", "context"),
    _step("durations", "context speed", "durations"),
    _step("phoneme_convolutions", "input_ids", "phonemes"),
    _step("phoneme_lstm", "phonemes", "phonemes"),
)
_PROSODY = (
    _step("prosody_lstm", "features", "context"),
    _step("pitch", "context style", "pitch"),
    _step("energy", "context style", "energy"),
)
_DECODER = (_step("decoder", "phonemes pitch energy style", "latent"),)
_VOCODER = (
    _step("excitation", "pitch noise", "source"),
    _step("upsampling", "latent source style", "latent"),
    _step("synthesis", "latent source style", "audio"),
)


class StagedKokoro:
    flow = Flow(
        token_stages=(Stage("text", _TEXT),),
        frame_stages=(
            Stage("prosody", _PROSODY),
            Stage("decoder", _DECODER),
            Stage("vocoder", _VOCODER),
        ),
        constants=("style", "speed"),
        expanded=("features", "phonemes"),
        noise_per_frame=(PITCHES_PER_FRAME, HARMONICS * SAMPLES_PER_PITCH),
        token_buckets=(32, 64, 128, 256, MAX_PHONEMES + 2),
        frame_buckets=(96, 128, 192, 256, 384, 512, 768, 1024, 1536),
        samples_per_frame=SAMPLES_PER_FRAME,
        sample_rate=SAMPLE_RATE,
    )

    def __init__(self, artifact: Artifact) -> None:
        self._checkpoint = Path(artifact.files["checkpoint"])

    @property
    def blocks(self) -> tuple[type, ...]:
        from bench_kokoro.stages.vocoder import Snake

        return (Snake,)

    def modules(self) -> Mapping[str, Any]:
        from bench_kokoro.stages.modules import load_modules

        return load_modules(self._checkpoint)

    def native(self) -> Callable[[Any], Any]:
        from bench_kokoro.stages.library import library
        from bench_kokoro.stages.native import native_form

        library()
        return native_form

    def portable(self) -> Callable[[Any], Any]:
        from bench_kokoro.stages.portable import portable_form

        return portable_form

    def inputs(self, model_input: Any) -> dict[str, Any]:
        return feeds(model_input)

    def manifest(self) -> dict[str, Any]:
        from bench_kokoro.voices import built_in

        constants = {"style": [built_in().style(1)], "speed": [1.0]}
        return {
            "vocabulary": VOCABULARY,
            "boundary_token": 0,
            "default_constants": constants,
            "onnx_use": _ONNX_USE,
        }
