"""The results of `bench calibrate`."""

from collections.abc import Sequence

from bench._calibrate.trial import Check
from bench._record.header import Machine
from bench._report.blocks import Banner, Block, Paragraph, Table
from bench._report.documents.provenance import processor


def calibration_document(checks: Sequence[Check], machine: Machine) -> list[Block]:
    rows = [[check.name, check.measured, check.target, _outcome(check)] for check in checks]
    return [
        Banner("SYNTHETIC: all rows but those over a bare script come from planted costs."),
        Table("The harness against the truth", ["check", "measured", "target", "result"], rows),
        Paragraph(f"{processor(machine)} · {machine.system}"),
    ]


def _outcome(check: Check) -> str:
    if check.met is None:
        return "undecided" if check.target else ""
    return "met" if check.met else "missed"
