"""Compiles an ONNX file for one named device, so that OpenVINO cannot choose another."""

import sys
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from bench import Device, Engine, Evidence, InputError, OptionValue, Output, Unavailable
from bench.forms import OnnxFileForm, fitted_feeds

# Importing OpenVINO would otherwise report to Intel, from a process that is being timed.
sys.modules.setdefault("openvino_telemetry", None)  # type: ignore[arg-type]
openvino = import_module("openvino")

_TYPES = {"fp32": "f32", "fp16": "f16", "bf16": "bf16"}
_TINY = 1e-12
_NUDGED = (
    "OpenVINO was given the graph with 1e-12 added to the imaginary parts of its STFT. Without "
    "that, the community's Kokoro file sounds different."
)


@dataclass(frozen=True)
class _Input:
    name: str
    shape: list[str]
    type: str


class OpenVinoEngine(Engine):
    def check(self) -> Device:
        options, name = self.context.options, self._device
        kind, _, number = name.partition(".")
        if kind == "NPU":
            raise Unavailable(
                "OpenVINO's NPU takes only static shapes, and speech varies in length.",
                "Use `device=cpu` or `device=gpu`.",
            )
        if kind not in ("CPU", "GPU"):
            raise InputError(f"There is no device `{options['device']}`.", "Use cpu or gpu.")
        if options["file"] and options["precision"] != "fp32":
            raise InputError("`file` and `precision` both choose a file.", "Leave one out.")
        found = self._core.available_devices
        if not {name, f"{name}.0", name.removesuffix(".0")}.intersection(found):
            raise Unavailable(
                f"OpenVINO finds no {name}, only {', '.join(found)}.",
                f"It needs an Intel {kind} and its driver.",
            )
        if options["dtype"].upper() not in self._core.get_property(
            name, "OPTIMIZATION_CAPABILITIES"
        ):
            raise Unavailable(f"This {kind} has no {options['dtype']}.", "Choose another `dtype`.")
        if kind == "CPU":
            return Device()
        full_name = self._core.get_property(name, "FULL_DEVICE_NAME")
        return Device("intel-gpu", full_name, index=int(number or 0))

    def load(self, form: OnnxFileForm) -> None:
        config: dict[str, Any] = {
            "PERFORMANCE_HINT": "LATENCY",
            "INFERENCE_PRECISION_HINT": _TYPES[self.context.options["dtype"]],
        }
        if self._device == "CPU":  # No other backend has its threads pinned.
            config |= {"INFERENCE_NUM_THREADS": self.context.threads, "ENABLE_CPU_PINNING": False}
        self._form = form
        graph = self._core.read_model(form.path)
        self._is_nudged = _nudge_spectra(graph)
        self._model = self._core.compile_model(graph, self._device, config)
        self._request = self._model.create_infer_request()
        self._inputs = [
            _Input(
                each.any_name, list(map(str, each.partial_shape)), each.element_type.to_dtype().name
            )
            for each in self._model.inputs
        ]

    def stage(self, model_input: Any) -> Mapping[str, Any]:
        return fitted_feeds(self._form.feeds(model_input), self._inputs)

    def synthesize(self, request: Mapping[str, Any]) -> Output:
        return self._form.output(self._request.infer(dict(request)).to_tuple())

    def evidence(self) -> Evidence:
        options, model = self.context.options, self._model
        devices = model.get_property("EXECUTION_DEVICES")
        ran_on = devices if isinstance(devices, str) else ",".join(devices)
        dtype = model.get_property("INFERENCE_PRECISION_HINT").get_type_name()
        fallback = None
        if ran_on.removesuffix(".0") != self._device.removesuffix(".0"):
            fallback = f"It ran on {ran_on} in place of {self._device}."
        elif dtype != _TYPES[options["dtype"]]:
            fallback = f"It computed in {dtype} in place of {options['dtype']}."
        settings: dict[str, OptionValue] = {
            "device": ran_on,
            "dtype": dtype,
            "file": Path(self._form.path).name if options["file"] else options["precision"],
        }
        version = openvino.__version__.partition("-")[0]
        return Evidence(
            settings, {"openvino": version}, self._details(), fallback, (_NUDGED,) * self._is_nudged
        )

    def _details(self) -> dict[str, OptionValue]:
        operations = self._model.get_runtime_model().get_ops()
        types = Counter(each.get_rt_info()["runtimePrecision"].astype(str) for each in operations)
        details: dict[str, OptionValue] = {
            "operations_by_type": ", ".join(f"{name} x{n}" for name, n in types.most_common())
        }
        if self._device == "CPU":
            details["threads"] = self._model.get_property("INFERENCE_NUM_THREADS")
        return details

    @property
    def _device(self) -> str:
        return str(self.context.options["device"]).upper()

    @cached_property
    def _core(self) -> Any:
        return openvino.Core()


def _nudge_spectra(graph: Any) -> bool:
    """Return whether the graph has an STFT, whose exact zeros are then just above zero.

    An exported atan2 gives -pi where the imaginary part is 0, and torch gives pi. OpenVINO computes
    the lowest bin's as 0, which is right. ONNX Runtime's rounding errors happen to hide the fault.
    """
    spectra = [each.output(0) for each in graph.get_ops() if each.friendly_name.endswith("STFT")]
    spectra = [each for each in spectra if str(each.partial_shape).endswith(",2]")]
    for spectrum in spectra:
        readers, tiny = spectrum.get_target_inputs(), np.array([0, _TINY], np.float32)
        nudged = openvino.opset13.add(spectrum, tiny.astype(spectrum.element_type.to_dtype()))
        for reader in readers:
            reader.replace_source_output(nudged.output(0))
    return bool(spectra)
