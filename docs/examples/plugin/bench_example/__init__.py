"""The light part of a plugin: every command imports this file."""

from bench import BackendSpec, ModelSpec, hookimpl
from bench.forms import TORCH_MODULE


@hookimpl
def bench_backends() -> list[BackendSpec]:
    return [
        BackendSpec(
            name="inference-mode",
            summary="eager PyTorch under torch.inference_mode",
            form=TORCH_MODULE,
            engine="bench_example.backend:InferenceMode",
            packages=("torch",),
        )
    ]


@hookimpl
def bench_models() -> list[ModelSpec]:
    return [
        ModelSpec(
            name="beeps",
            summary="a beep for each letter",
            model="bench_example.model:Beeps",
            forms={TORCH_MODULE: "bench_example.model:BeepsForm"},
        )
    ]
