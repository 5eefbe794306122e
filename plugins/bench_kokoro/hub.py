"""Where Kokoro's files are published."""

from bench import HubFile

OFFICIAL = "hexgrad/Kokoro-82M"
COMMUNITY = "onnx-community/Kokoro-82M-v1.0-ONNX"

OFFICIAL_CHECKPOINT = HubFile(OFFICIAL, "kokoro-v1_0.pth")
COMMUNITY_GRAPHS = {
    "fp32": HubFile(COMMUNITY, "onnx/model.onnx"),
    "fp16": HubFile(COMMUNITY, "onnx/model_fp16.onnx"),
    "int8": HubFile(COMMUNITY, "onnx/model_quantized.onnx"),
}
