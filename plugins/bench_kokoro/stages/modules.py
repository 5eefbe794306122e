"""Builds the module of each step from a checkpoint."""

from pathlib import Path

from torch import nn

from bench_kokoro.config import CONFIG
from bench_kokoro.stages import excitation, frames, text, vocoder
from bench_kokoro.stages.recurrent import Lstm
from bench_kokoro.stages.tensors import Tensors


def load_modules(checkpoint: Path) -> dict[str, nn.Module]:
    tensors = Tensors.read(checkpoint)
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
        "upsampling": vocoder.Upsampling(generator, 0),
        "synthesis": vocoder.Synthesis(generator),
    }
    layers = predictor / "text_encoder.lstms"
    for layer in range(CONFIG["n_layer"]):
        modules[f"duration_{layer}_lstm"] = Lstm(layers / (2 * layer))
        modules[f"duration_{layer}_norm"] = text.DurationNorm(layers / (2 * layer + 1))
    return {name: module.eval() for name, module in modules.items()}
