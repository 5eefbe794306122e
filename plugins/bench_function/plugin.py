from pathlib import Path

from bench import BackendSpec, ModelSpec, Option, caches, hookimpl
from bench.forms import TEXT

OPTIONS = (
    Option("call", str, None, "FILE.py:NAME or MODULE:NAME, a function or a class", executes=True),
    Option("rate", int, None, "the sample rate, if it returns samples alone", minimum=1000),
    Option("folder", Path, ".", "where it runs, and where `call` is looked for"),
    Option("feed", bool, False, "it takes an iterator of pieces of text, plain or async"),
    Option("concurrency", int, 1, "threads that may call it at once, in `bench load`", minimum=1),
    Option("runs_on", str, None, "its GPU's kind, if that is not detected", ("cuda", "rocm")),
)


@hookimpl
def bench_backends() -> list[BackendSpec]:
    return [
        BackendSpec(
            name="function",
            summary="your own Python function from text to audio; it needs `call`",
            form=TEXT,
            engine="bench_function.engine:FunctionEngine",
            options=OPTIONS,
            further_options="reach the function as keywords",
            caches=caches.ALL,
            code_folder="folder",
            default_model="custom",
            needs_trial=True,
        )
    ]


@hookimpl
def bench_models() -> list[ModelSpec]:
    summary = "whatever your function or program loads (the default for those)"
    return [ModelSpec("custom", summary, "bench_function.model:Custom", forms={})]
