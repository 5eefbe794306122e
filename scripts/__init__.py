"""Benchmarks and generators. Run each from the root, as `python -m scripts.NAME`."""
