"""PyTorch backends: eager, compiled and replayed from CUDA graphs."""
