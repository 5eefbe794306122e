from bench import BackendSpec, ExportSpec, Option, hookimpl
from bench.forms import STAGES

_EXPORT_OPTIONS = (
    Option("max_tokens", int, None, "the longest input; unset is the model's limit", minimum=4),
    Option("max_frames", int, 1024, "the longest speech, for which memory is planned", minimum=8),
    Option(
        "strategy",
        str,
        "stages",
        "monolithic is one static graph with unrolled LSTMs, for `bench export` to diagnose",
        choices=("stages", "monolithic"),
    ),
)
_PACKAGES = ("executorch", "torch")
_INSTALL = "Install the `executorch` that belongs to your torch, or see `bench env create --help`."


@hookimpl
def bench_backends() -> list[BackendSpec]:
    return [
        BackendSpec(
            name="executorch",
            summary="ExecuTorch with XNNPACK, on the CPU",
            form=STAGES,
            engine="bench_executorch.engine:ExecuTorchEngine",
            options=_EXPORT_OPTIONS,
            packages=_PACKAGES,
            install=_INSTALL,
            export=ExportSpec(
                exporter="bench_executorch.export.exporter:ExecuTorchExporter",
                options=[option.name for option in _EXPORT_OPTIONS],
                packages=_PACKAGES,
                install=_INSTALL,
                inspector="bench_executorch.inspector:ExecuTorchInspector",
            ),
        )
    ]
