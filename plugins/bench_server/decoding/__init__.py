"""Turns the bytes of an answer into audio, once the clock has stopped."""
