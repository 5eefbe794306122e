"""Draws blocks and writes data, one module for each format."""
