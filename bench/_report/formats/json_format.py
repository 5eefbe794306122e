"""Writes results as JSON."""

import json

from bench._record.data import to_json


def render(result: object) -> str:
    # By way of msgspec, which writes null for a NaN; then as ASCII, which no terminal obeys.
    return json.dumps(json.loads(to_json(result)), indent=2) + "\n"
