"""Puts the steps together as the form `bench.forms.STAGES`."""

from pathlib import Path
from typing import Any

from torch import nn

from bench import Artifact
from bench.forms import Flow, Stage, Step
from bench_kokoro.config import CONFIG, MAX_PHONEMES, SAMPLE_RATE, SAMPLES_PER_FRAME, VOCABULARY
from bench_kokoro.onnx_form import feeds
from bench_kokoro.stages import excitation, frames, text, vocoder
from bench_kokoro.stages.recurrent import Lstm
from bench_kokoro.stages.tensors import Tensors

_DURATION_LAYERS = range(CONFIG["n_layer"])


def _step(module: str, inputs: str, output: str) -> Step:
    return Step(module, tuple(inputs.split()), output, is_recurrent=module.endswith("lstm"))


_TEXT = (
    _step("albert_embedding", "input_ids", "hidden"),
    *[_step("albert_layer", "hidden", "hidden")] * CONFIG["plbert"]["num_hidden_layers"],
    _step("duration_features", "hidden style", "features"),
    *(
        step
        for layer in _DURATION_LAYERS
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
    _step("coarse_upsampling", "latent source style", "latent"),
    _step("fine_upsampling", "latent source style", "latent"),
    _step("waveform", "latent", "audio"),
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
        noise_per_frame=(
            excitation.PITCHES_PER_FRAME,
            excitation.HARMONICS * excitation.SAMPLES_PER_PITCH,
        ),
        token_buckets=(32, 64, 128, 256, MAX_PHONEMES + 2),
        frame_buckets=(96, 128, 192, 256, 384, 512, 768, 1024, 1536),
        samples_per_frame=SAMPLES_PER_FRAME,
        sample_rate=SAMPLE_RATE,
    )
    blocks = (vocoder.Snake,)

    def __init__(self, artifact: Artifact) -> None:
        self._checkpoint = Path(artifact.files["checkpoint"])

    def modules(self) -> dict[str, nn.Module]:
        tensors = Tensors.read(self._checkpoint)
        predictor, generator = tensors / "predictor", tensors / "decoder.generator"
        modules: dict[str, nn.Module] = {
            "albert_embedding": text.AlbertEmbedding(tensors / "bert"),
            "albert_layer": text.AlbertLayer(tensors / "bert"),
            "duration_features": text.DurationFeatures(tensors / "bert_encoder"),
            "durations_lstm": Lstm(predictor / "lstm"),
            "durations": text.Durations(predictor / "duration_proj.linear_layer"),
            "phoneme_convolutions": text.PhonemeConvolutions(tensors / "text_encoder"),
            "phoneme_lstm": Lstm(tensors / "text_encoder.lstm"),
            "prosody_lstm": Lstm(predictor / "shared"),
            "pitch": frames.Contour(predictor, "F0"),
            "energy": frames.Contour(predictor, "N"),
            "decoder": frames.Decoder(tensors / "decoder"),
            "excitation": excitation.Excitation(generator / "m_source.l_linear"),
            "coarse_upsampling": vocoder.Upsampling(generator, 0),
            "fine_upsampling": vocoder.Upsampling(generator, 1),
            "waveform": vocoder.Waveform(generator),
        }
        layers = predictor / "text_encoder.lstms"
        for layer in _DURATION_LAYERS:
            modules[f"duration_{layer}_lstm"] = Lstm(layers / (2 * layer))
            modules[f"duration_{layer}_norm"] = text.DurationNorm(layers / (2 * layer + 1))
        return {name: module.eval() for name, module in modules.items()}

    def inputs(self, model_input: Any) -> dict[str, Any]:
        return feeds(model_input)

    def manifest(self) -> dict[str, Any]:
        return {"vocabulary": VOCABULARY, "boundary_token": 0}
