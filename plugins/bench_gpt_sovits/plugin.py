from pathlib import Path

from bench import ModelSpec, Option, hookimpl
from bench.forms import STEP_DECODER
from bench_gpt_sovits.limits import PACING, TOKENS_PER_SECOND

_OPTIONS = (
    Option(
        "weights", Path, None, "an s1 checkpoint, such as s1v3.ckpt, or `random`", executes=False
    ),
    Option("size", str, "real", "of random weights", choices=("real", "small")),
    *PACING.options,
    Option("top_k", int, 15, "draw among this many tokens", minimum=1),
    Option("top_p", float, 1.0, "and within this much probability", minimum=0),
    Option("temperature", float, 1.0, "divides the logits", minimum=0.01),
    Option("repetition_penalty", float, 1.35, "on tokens that have occurred", minimum=1),
)
_VARIANT_OPTIONS = (
    Option("cache", str, "static", "the key-value cache", choices=("static", "growing")),
    Option("mask", bool, True, "false attends to a static cache's unused slots, which is wrong"),
    Option("stream", int, TOKENS_PER_SECOND, "tokens to a chunk; 0 gives them whole", minimum=0),
)


@hookimpl
def bench_models() -> list[ModelSpec]:
    return [
        ModelSpec(
            name="gpt-sovits",
            summary="GPT-SoVITS's text-to-semantic stage: tokens, not audio",
            model="bench_gpt_sovits.model:GptSovits",
            forms={STEP_DECODER: "bench_gpt_sovits.form:SemanticDecoder"},
            options=_OPTIONS,
            variant_options=_VARIANT_OPTIONS,
            output_rate=TOKENS_PER_SECOND,
            is_sampled=True,
        )
    ]
