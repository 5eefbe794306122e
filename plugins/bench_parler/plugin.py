from pathlib import Path

from bench import ModelSpec, Option, hookimpl
from bench.forms import STEP_DECODER
from bench_parler.limits import PACING

_DESCRIPTION = "A calm speaker reads at an even pace, close to the microphone, in a quiet room."
_OPTIONS = (
    Option("weights", Path, None, "a folder in the hub's layout, or `random`", executes=False),
    Option("size", str, "real", "of random weights", choices=("real", "small")),
    Option("description", str, _DESCRIPTION, "the voice, in words", executes=False),
    *PACING.options,
)
_VARIANT_OPTIONS = (
    Option("attention", str, "sdpa", "the decoder's", choices=("sdpa", "eager")),
    Option("cache", str, "static", "the key-value cache", choices=("static", "growing")),
    Option(
        "mask",
        str,
        None,
        "the decoder's attention mask; the package's grows, and unset follows the cache",
        choices=("fixed", "growing"),
    ),
    Option("stream", int, 0, "steps to a chunk of audio; 0 gives it whole", minimum=0),
)


@hookimpl
def bench_models() -> list[ModelSpec]:
    return [
        ModelSpec(
            name="parler",
            summary="Parler-TTS mini v1; first run `bench env create parler`",
            model="bench_parler.model:Parler",
            forms={STEP_DECODER: "bench_parler.form:ParlerDecoder"},
            options=_OPTIONS,
            variant_options=_VARIANT_OPTIONS,
            packages=("parler-tts", "transformers"),
            # Its codec needs torchaudio, which must be of the same release as torch.
            requirements=("parler-tts==0.2.3", "torch==2.9.1", "torchaudio==2.9.1"),
            corpus="short",  # A second of speech takes 86 steps through 400 million weights.
            is_sampled=True,
        )
    ]
