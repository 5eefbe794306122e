"""Turns a model's stages into `.pte` programs."""
