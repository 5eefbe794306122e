"""Recovers the PyTorch weights from the community's fp32 ONNX export."""

from collections.abc import Iterator
from pathlib import Path

import onnx
import torch
from onnx.numpy_helper import to_array

from bench import InputError
from bench_kokoro.checkpoint import Tensors

_Named = Iterator[tuple[str, torch.Tensor]]


def read_onnx(path: Path, expected: Tensors) -> Tensors:
    """Return those of the `expected` tensors that the graph holds."""
    try:
        graph = onnx.load(path, format="protobuf", load_external_data=False).graph
    except Exception as error:  # protobuf's DecodeError, or an OSError.
        raise InputError(
            f"{path.name} is not a readable ONNX file.", "Download it again."
        ) from error
    constants = {
        initializer.name: torch.from_numpy(to_array(initializer).copy())
        for initializer in graph.initializer
        if initializer.data_type == onnx.TensorProto.FLOAT
        and initializer.data_location != onnx.TensorProto.EXTERNAL
    }
    # Most initializers carry their state-dict key behind the name of an export wrapper.
    found = {name.partition(".")[2]: tensor for name, tensor in constants.items()}
    for node in graph.node:
        if len(node.input) > 1 and node.input[1] in constants:
            module = _module_path(node.name)
            weights = [constants[name] for name in node.input[1:4] if name in constants]
            for name, tensor in _parameters(node.op_type, weights):
                found[f"{module}.{name}"] = tensor
    return {name: tensor for name, tensor in found.items() if name in expected}


def _module_path(node_name: str) -> str:
    """Turn "/encoder/F0.0/conv1/Conv" into "predictor.F0.0.conv1"."""
    scopes = node_name.split("/")[2:-1]
    # A Sequential's child repeats its parent's name: "cnn.0/cnn.0.0".
    path = ".".join(
        scope
        for scope, child in zip(scopes, [*scopes[1:], ""], strict=False)
        if not child.startswith(f"{scope}.")
    )
    # F0Ntrain is called as a method, so the trace never enters the predictor's scope.
    return f"predictor.{path}" if path.startswith(("F0", "N.", "N_proj", "shared")) else path


def _parameters(operator: str, weights: list[torch.Tensor]) -> _Named:
    weight = weights[0]
    if operator == "MatMul" and weight.dim() == 2:
        yield "weight", weight.T
    elif operator in ("Conv", "ConvTranspose"):
        # Weight norm was folded. Only the names that the module really has are kept.
        yield "weight", weight
        yield "weight_v", weight
        yield "weight_g", weight.norm(dim=(1, 2), keepdim=True)
    elif operator == "LSTM" and len(weights) == 3:
        yield from _lstm_parameters(*weights)


def _lstm_parameters(inputs: torch.Tensor, hidden: torch.Tensor, biases: torch.Tensor) -> _Named:
    for direction, suffix in enumerate(("l0", "l0_reverse")):
        input_bias, hidden_bias = biases[direction].chunk(2)
        for name, tensor in (
            ("weight_ih", inputs[direction]),
            ("weight_hh", hidden[direction]),
            ("bias_ih", input_bias),
            ("bias_hh", hidden_bias),
        ):
            input_gate, output_gate, forget_gate, cell = tensor.chunk(4)
            yield f"{name}_{suffix}", torch.cat([input_gate, forget_gate, cell, output_gate])
