"""The exit status of a command that measures or compares."""

from bench._judge.gates import Gate

FAILED, CANNOT_TELL = 1, 3


def exit_status(has_fault: bool, gate: Gate | None = None) -> int:
    if has_fault or (gate and gate.tripped):
        return FAILED
    return CANNOT_TELL if gate and gate.undecided else 0
