from pathlib import Path

from bench import BackendSpec, Option, caches, hookimpl
from bench.forms import TEXT

_OPTIONS = (
    Option(
        "command",
        str,
        None,
        "reads text on stdin or in {input}, and writes audio to stdout or {output}",
        executes=True,
        private=True,
    ),
    Option("rate", int, None, "the sample rate, if it writes 16-bit PCM and not WAV", minimum=1000),
    Option("folder", Path, ".", "where the command runs"),
    Option("device", str, "cpu", "what the command computes on", choices=("cpu", "cuda", "rocm")),
)


@hookimpl
def bench_backends() -> list[BackendSpec]:
    return [
        BackendSpec(
            name="program",
            summary="a command-line synthesiser, started for each request; it needs `command`",
            form=TEXT,
            engine="bench_program.engine:ProgramEngine",
            options=_OPTIONS,
            caches=caches.ALL,
            runs_in="child",
            code_folder="folder",
            default_model="custom",
            needs_trial=True,
        )
    ]
