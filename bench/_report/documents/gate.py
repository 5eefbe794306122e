"""What `--fail-slower` and `--fail-memory` made of one run."""

from bench._decide.gates import Gate
from bench._report.blocks import Block, Notes, Paragraph


def gate_blocks(gate: Gate | None) -> list[Block]:
    if gate is None:
        return []
    verdict = "A gate tripped." if gate.tripped else "No gate tripped."
    return [Paragraph(verdict, is_lead=True), Notes([*gate.tripped, *gate.warnings])]
