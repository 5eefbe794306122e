"""Runs an ONNX file with ONNX Runtime."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import onnxruntime as ort

from bench import (
    Device,
    Engine,
    EngineContext,
    Evidence,
    InputError,
    OptionValue,
    Output,
    Span,
    Unavailable,
)
from bench.forms import OnnxFileForm, fitted_feeds
from bench_onnx.profiling import read_placement, read_spans
from bench_onnx.sessions import CPU, CUDA, MIGRAPHX, find_provider, open_session, provider_options

_DEVICE_KINDS = {
    CPU: "cpu",
    "DnnlExecutionProvider": "cpu",
    "XnnpackExecutionProvider": "cpu",
    CUDA: "cuda",
    "TensorrtExecutionProvider": "cuda",
    MIGRAPHX: "rocm",
    "ROCMExecutionProvider": "rocm",
}
# One matrix product of a fixed size, written by scripts/write_exercise_graph.py.
_EXERCISE = Path(__file__).with_name("exercise.onnx")


class OnnxEngine(Engine):
    _profiled_nodes: Counter[str] | None = None

    def check(self) -> Device:
        options, provider = self.context.options, self._provider
        provider_options(provider, options)
        if options["file"] and not Path(options["file"]).is_file():
            raise InputError(f"There is no file {options['file']}.", "Correct the `file` option.")
        if options["file"] and options["precision"] != "fp32":
            raise InputError("`file` and `precision` both choose a file.", "Leave one out.")
        # Being listed does not mean that a provider's libraries load, or that there is a GPU.
        remedy = "Check the GPU, its driver and the library versions that onnxruntime needs."
        try:
            active = self._exercise_session.get_providers()[0]
        except Exception as error:  # onnxruntime's errors share no base class.
            detail = str(error).strip().partition("\n")[0][-200:]
            raise Unavailable(f"{provider} does not start: {detail}", remedy) from error
        if active != provider:
            raise Unavailable(f"{provider} is installed but does not load.", remedy)
        kind = _DEVICE_KINDS.get(provider, provider.removesuffix("ExecutionProvider").lower())
        return Device(kind, index=options["gpu"])

    def load(self, form: OnnxFileForm) -> None:
        self._form = form
        self._session = open_session(form.path, self._provider, self.context)

    def stage(self, model_input: Any) -> Mapping[str, Any]:
        return fitted_feeds(self._form.feeds(model_input), self._session.get_inputs())

    def synthesize(self, request: Mapping[str, Any]) -> Output:
        # `run` returns once the results are on the host, so there is nothing to synchronise.
        return self._form.output(self._session.run(None, request))

    def evidence(self) -> Evidence:
        options, session = self.context.options, self._session
        active, in_effect = session.get_providers()[0], session.get_session_options()
        settings: dict[str, OptionValue] = {
            "provider": active,
            "file": Path(self._form.path).name if options["file"] else options["precision"],
            "arena": in_effect.enable_cpu_mem_arena,
            "memory_pattern": in_effect.enable_mem_pattern,
            "spin": in_effect.get_session_config_entry("session.intra_op.allow_spinning") == "1",
        }
        for name, value in session.get_provider_options().get(active, {}).items():
            if name in ("cudnn_conv_algo_search", "arena_extend_strategy", "use_tf32"):
                settings[name] = value
        details: dict[str, OptionValue] = {"threads": in_effect.intra_op_num_threads}
        fallback = None
        if active != self._provider:
            fallback = f"{active} ran in place of {self._provider}."
        elif nodes := self._nodes_by_provider():
            # Shape arithmetic stays on the CPU by design, so only a share of nothing is a fallback.
            details["nodes_on_provider"] = f"{nodes[active]} of {nodes.total()}"
            fallback = None if nodes[active] else f"{active} took none of the graph's nodes."
        return Evidence(settings, {"onnxruntime": ort.__version__}, details, fallback)

    def audit(self, request: Mapping[str, Any]) -> Evidence:
        # An older onnxruntime tells where its nodes ran only in a profile.
        if self._provider != CPU and not self._nodes_by_provider():
            self.profile([request])
        return self.evidence()

    def profile(self, requests: Sequence[Mapping[str, Any]]) -> list[Span]:
        # Only a new session can profile. The first request warms it up.
        with TemporaryDirectory() as folder:
            del self._session
            self._session = open_session(
                self._form.path, self._provider, self.context, profile_to=f"{folder}/profile"
            )
            for request in requests:
                self.synthesize(request)
            path = Path(self._session.end_profiling())
            self._profiled_nodes = read_placement(path)
            return list(read_spans(path))

    def seed(self, seed: int) -> None:
        ort.set_seed(seed)

    def exercise(self) -> None:
        self._exercise_session.run(None, {"row": np.ones((1, 1024), dtype=np.float32)})

    @cached_property
    def _provider(self) -> str:
        return find_provider(self.context.options["provider"])

    @cached_property
    def _exercise_session(self) -> Any:
        one_thread = EngineContext(self.context.options, threads=1)
        return open_session(_EXERCISE.read_bytes(), self._provider, one_thread)

    def _nodes_by_provider(self) -> Counter[str]:
        nodes: Counter[str] = Counter()
        if self._provider != CPU and hasattr(self._session, "get_provider_graph_assignment_info"):
            for subgraph in self._session.get_provider_graph_assignment_info():
                nodes[subgraph.ep_name] += len(subgraph.get_nodes())
        return nodes or self._profiled_nodes or Counter()
