"""Runs the ONNX form with OpenVINO."""
