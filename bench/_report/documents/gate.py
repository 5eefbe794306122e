"""What `--fail-slower` and `--fail-memory` made of one run."""

from bench._judge.gates import Gate
from bench._report.blocks import Block, Notes, Paragraph


def gate_blocks(gate: Gate | None) -> list[Block]:
    if gate is None:
        return []
    untripped = "The gate cannot tell." if gate.undecided else "No gate tripped."
    verdict = Paragraph("A gate tripped." if gate.tripped else untripped, is_lead=True)
    return [verdict, Notes([*gate.tripped, *(gate.undecided or gate.warnings)])]
