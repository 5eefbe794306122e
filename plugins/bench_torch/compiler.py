"""`torch.compile`, with a tally of what it compiled and whether that ran."""

import os
import shutil
import sysconfig
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
import torch._dynamo
import torch._inductor
from torch._dynamo.exc import FailOnRecompileLimitHit
from torch._dynamo.utils import counters
from torch._inductor.runtime.cache_dir_utils import triton_cache_dir
from torch.fx.experimental import _config as shapes_config

from bench import Fallback, InputError, Options, OptionValue, Unavailable

_GET_COMPILER = "On Debian or Ubuntu run `apt install g++`, on macOS `xcode-select --install`"


class Compiler:
    def __init__(self, options: Options) -> None:
        self._options = options
        self._is_dynamic = options["shapes"] == "dynamic"
        self._graph_calls = 0
        self.records_graphs = options["mode"] in ("reduce-overhead", "max-autotune")
        """Whether, on a GPU, a shape runs eagerly, is then recorded, and from then on replayed."""

    def check(self, device_kind: str) -> None:
        if device_kind == "cpu":
            if self._options["mode"] == "reduce-overhead":
                raise InputError("`reduce-overhead` does nothing on a CPU.", "Leave out `mode`.")
            _check_cpp_compiler()
        else:
            _check_triton()
        if not Path(sysconfig.get_path("include"), "Python.h").exists():
            raise Unavailable(
                "torch.compile needs Python's C headers.",
                "On Debian or Ubuntu, run `apt install python3-dev`.",
            )

    def configure(self) -> None:
        config: Any = torch._dynamo.config
        config.cache_size_limit = self._options["recompile_limit"]
        config.accumulated_cache_size_limit = max(256, config.cache_size_limit)
        # Otherwise Dynamo would run new shapes eagerly from then on, with its counters flat.
        config.fail_on_cache_limit_hit = True
        config.suppress_errors = False
        # Otherwise two sizes that are equal by chance in the first request are taken as one.
        shapes_config.use_duck_shape = False
        # Inductor sets this too, but only after Triton has built its driver in ~/.triton.
        os.environ["TRITON_CACHE_DIR"] = triton_cache_dir(self._options["gpu"])

    def compile(self, function: Callable[..., Any], *, is_one_graph: bool) -> Callable[..., Any]:
        return torch.compile(
            function, backend=self._inductor, dynamic=self._is_dynamic, fullgraph=is_one_graph
        )

    def compile_step(
        self, step: Callable[..., Any], rewrite: Callable[[torch.fx.GraphModule], None] | None
    ) -> Callable[..., Any]:
        """Most of a decoding step's sizes never change, so only those that do become dynamic."""

        def backend(graph: torch.fx.GraphModule, inputs: Sequence[Any]) -> Callable[..., Any]:
            if rewrite:
                rewrite(graph)
            return self._inductor(graph, inputs)

        dynamic = None if self._is_dynamic else False
        return torch.compile(step, backend=backend, dynamic=dynamic, fullgraph=True)

    @contextmanager
    def insisting(self) -> Iterator[None]:
        """Raise `Fallback` unless what is done within runs compiled."""
        calls_before = self._graph_calls
        try:
            yield
        except FailOnRecompileLimitHit as error:
            raise Fallback(
                f"Dynamo reached its limit of {self._options['recompile_limit']} recompiles, "
                "and would run new shapes eagerly.",
                "Raise `recompile_limit`, or use `shapes=dynamic`.",
            ) from error
        except RuntimeError as error:
            if "found no compiled frames" not in str(error):  # A newer torch notices it too.
                raise
            calls_before = self._graph_calls
        if self._graph_calls == calls_before:
            raise Fallback("No compiled graph ran.", "Is TORCH_COMPILE_DISABLE or the like set?")

    def counts(self) -> dict[str, float]:
        inductor = counters["inductor"]
        return {
            "graphs": counters["stats"]["unique_graphs"],
            "graph_breaks": counters["graph_break"].total(),
            "cache_hits": inductor["fxgraph_cache_hit"],
            "cache_misses": inductor["fxgraph_cache_miss"],
            "cudagraph_skips": inductor["cudagraph_skips"],
            "cudagraph_recordings": self._recordings(),
        }

    def fallback(self) -> str | None:
        counts = self.counts()
        if counts["cudagraph_skips"] >= counts["graphs"] > 0 and torch.cuda.is_initialized():
            return f"`{self._options['mode']}` asks for CUDA graphs, but Inductor skipped them all."
        return None

    def settings(self) -> dict[str, OptionValue]:
        return {name: self._options[name] for name in ("mode", "shapes")}

    def details(self) -> dict[str, OptionValue]:
        return {"graphs": self.counts()["graphs"], "graph_calls": self._graph_calls}

    def _recordings(self) -> int:
        if not (self.records_graphs and torch.cuda.is_initialized()):
            return 0
        from torch._inductor.cudagraph_trees import get_manager

        def size(node: Any) -> int:
            return 1 + sum(size(child) for each in node.children.values() for child in each)

        manager = get_manager(self._options["gpu"], create_if_none_exists=False)
        return sum(map(size, manager.get_roots())) if manager else 0

    def _inductor(self, graph: torch.fx.GraphModule, inputs: Sequence[Any]) -> Callable[..., Any]:
        options = torch._inductor.list_mode_options(self._options["mode"], self._is_dynamic)
        compiled: Any = torch._inductor.compile(graph, list(inputs), options)

        def counted(*arguments: Any) -> Any:
            self._graph_calls += 1
            return compiled(*arguments)

        return counted


def _check_cpp_compiler() -> None:
    from torch._inductor.cpp_builder import get_cpp_compiler

    try:
        get_cpp_compiler()
    except (RuntimeError, OSError) as error:
        raise Unavailable(
            "torch.compile finds no C++ compiler, which it needs on the CPU.",
            f"{_GET_COMPILER}, or set CXX to one.",
        ) from error


def _check_triton() -> None:
    from torch.utils._triton import has_triton

    if not has_triton():
        raise Unavailable(
            "torch.compile needs Triton, and a GPU that it supports.",
            "Install the Triton that belongs to this build of torch.",
        )
    if not any(map(shutil.which, filter(None, (os.environ.get("CC"), "gcc", "clang")))):
        raise Unavailable("Triton finds no C compiler.", f"{_GET_COMPILER}, or set CC to one.")
