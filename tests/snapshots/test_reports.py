"""The reports of stored records, word for word. `make snapshots` accepts a change."""

import json
import re
from pathlib import Path

import pytest

from command import ROOT
from in_process import printed

HERE = Path(__file__).parent
RECORDS = sorted([*ROOT.glob("results/*.jsonl"), *ROOT.glob("tests/formats/*/*.jsonl")])


def snapshot_of(record):
    return HERE / f"{record.parent.name}-{record.stem}.txt"


def reports(record):
    terminal = printed("report", record, "--details")
    comment = printed("report", record, "--format", "markdown")
    rows = printed("report", record, "--format", "csv").splitlines()
    warnings = json.loads(printed("report", record, "--format", "json"))["warnings"]
    # The comment's data depends on the version of zlib. tests/share checks what it holds.
    comment = re.sub(r"(?s)(---bench data \d+---).*---end---", r"\1", comment)
    return "\n".join([terminal, comment, *rows[:8], rows[-1], "", *warnings, ""])


@pytest.mark.parametrize("record", RECORDS, ids=lambda record: snapshot_of(record).stem)
def test_a_stored_record_is_reported_as_before(record):
    assert reports(record) == snapshot_of(record).read_text(encoding="utf-8")


if __name__ == "__main__":
    for path in RECORDS:
        snapshot_of(path).write_text(reports(path), encoding="utf-8")
