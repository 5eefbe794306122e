"""The gate of `--fail-leak`."""

from collections.abc import Mapping

from bench._judge.gates import Gate
from bench._workloads.soak.figures import SoakFigures


def gate_leaks(soaks: Mapping[str, SoakFigures], why_unmeasured: Mapping[str, str]) -> Gate:
    """A soak that could not have seen a leak does not pass. `why_unmeasured` has every label."""
    gate = Gate([], [], [])
    for label, why in why_unmeasured.items():
        memory = soaks[label].memory if label in soaks else {}
        if not memory:
            gate.undecided.append(f"`{label}` has no memory figures: {why.rstrip('.')}.")
        for kind, growth in memory.items():
            if growth.verdict == "leak":
                gate.tripped.append(f"`{label}` leaks {kind} memory.")
            elif growth.verdict == "undecided":
                gate.undecided.append(
                    f"`{label}` has no verdict on {kind} memory: {growth.reason}. Soak longer."
                )
    return gate
