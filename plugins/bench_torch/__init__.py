"""Eager PyTorch backends."""
