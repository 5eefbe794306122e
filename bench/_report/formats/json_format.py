"""Writes results as JSON."""

import json

import msgspec


def render(result: object) -> str:
    # By way of msgspec, which writes null for a NaN; then as ASCII, which no terminal obeys.
    return json.dumps(json.loads(msgspec.json.encode(result)), indent=2) + "\n"
