"""Writes docs/record.schema.json from the record's types."""

import json
from pathlib import Path

import msgspec

from bench._record.events import Event
from bench._record.header import FORMAT, StoredHeader

TARGET = Path(__file__).parents[1] / "docs/record.schema.json"


def schema_text() -> str:
    about = {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": f"One line of a bench record, format {FORMAT}",
    }
    return json.dumps(about | msgspec.json.schema(StoredHeader | Event), indent=1) + "\n"


if __name__ == "__main__":
    TARGET.write_text(schema_text())
