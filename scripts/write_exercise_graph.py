"""Writes the small graph with which the ONNX backend probes a provider and keeps a GPU awake."""

from pathlib import Path

import onnx.parser

GRAPH = """
<ir_version: 8, opset_import: ["" : 17]>
exercise (float[1, 1024] row) => (float[1, 1] total) {
    column = Transpose(row)
    square = MatMul(column, row)
    product = MatMul(square, square)
    total = ReduceSum(product)
}
"""

if __name__ == "__main__":
    target = Path(__file__).parents[1] / "plugins/bench_onnx/exercise.onnx"
    target.write_bytes(onnx.parser.parse_model(GRAPH).SerializeToString())
