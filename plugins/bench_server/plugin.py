import shlex
import sys
from collections.abc import Callable, Mapping
from pathlib import Path

from bench import BackendSpec, ModelSpec, Option, caches, hookimpl
from bench.forms import TEXT
from bench_server.request import DEFAULT_MODEL, DEFAULT_VOICE

_FORMATS = ("wav", "pcm", "mp3", "opus", "aac", "flac")
_OPTIONS = (
    Option(
        "url", str, None, "http://HOST:PORT, ws://HOST:PORT, or tcp:// for Wyoming", executes=True
    ),
    Option("model", str, DEFAULT_MODEL, "the request's `model`", executes=False),
    Option("voice", str, DEFAULT_VOICE, "the request's `voice`", executes=False),
    Option("format", str, "wav", "the request's `response_format`", choices=_FORMATS),
    Option("stream", bool, True, "ask for a stream"),
    Option("feed", bool, True, "in `bench converse`, send pieces of text if it takes them"),
    Option("body.*", str, None, "a further field of the request, as JSON or text"),
    Option("header.*", str, None, "a further HTTP header", private=True),
    Option("rate", int, 24_000, "of PCM, unless the answer says", minimum=1000),
    Option("key_env", str, "BENCH_API_KEY", "the variable that holds the API key"),
    Option("stall", float, 120.0, "seconds without a byte that fail a request", minimum=0.01),
    Option(
        "command",
        str,
        None,
        "starts the server; {port} here and in `url` is a free one",
        executes=True,
        private=True,
    ),
    Option("folder", Path, ".", "where the command runs"),
    Option("device", str, "cpu", "what the command computes on", choices=("cpu", "cuda", "rocm")),
)


def planted_server(costs: Mapping[str, float]) -> dict[str, str]:
    settings = (f"{name}={value}" for name, value in costs.items())
    command = shlex.join([sys.executable, "-m", "bench_server.planted", "{port}", *settings])
    return {"url": "http://127.0.0.1:{port}", "command": command, "format": "pcm"}


@hookimpl
def bench_backends() -> list[BackendSpec]:
    return [
        BackendSpec(
            name="server",
            summary="an OpenAI-compatible, WebSocket or Wyoming speech server; it needs `url`",
            form=TEXT,
            engine="bench_server.engine:ServerEngine",
            options=_OPTIONS,
            caches=caches.ALL,
            runs_in="child",
            code_folder="folder",
        )
    ]


@hookimpl
def bench_models() -> list[ModelSpec]:
    summary = "whatever a server runs; the default when every backend is one"
    return [ModelSpec("served", summary, "bench_server.model:Served", forms={}, default_for="text")]


@hookimpl(optionalhook=True)
def bench_planted_server() -> tuple[str, Callable[..., dict[str, str]]]:
    return "server", planted_server
