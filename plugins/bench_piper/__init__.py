"""Piper's published ONNX voices. Piper's own package is optional."""
