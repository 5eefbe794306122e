"""Kokoro rewritten as shape-stable stages, on the stock weights. It imports only torch."""
