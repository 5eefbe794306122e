"""Turns a model's stages into an ONNX file."""

FILE = "model.onnx"
