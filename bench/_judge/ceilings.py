"""The gate of `--fail-above`, which needs no baseline."""

from collections.abc import Callable, Iterable, Mapping

from bench._judge.gates import Gate
from bench._record.settings import Ceiling

_WORDS: dict[Ceiling, tuple[str, Callable[[float], str]]] = {
    "rtf": ("RTF", "{:.3g}".format),
    "audible": ("wait for sound", "{:,.0f} ms".format),
    "start": ("start", lambda ms: f"{ms / 1000:,.2f} s"),
    "memory": ("peak memory", lambda size: f"{size / 2**20:,.0f} MiB"),
}


def gate_ceilings(
    figures: Mapping[str, Mapping[Ceiling, float | None]], limits: Iterable[tuple[Ceiling, float]]
) -> Gate:
    """`figures` are by label, and are those of the report's table."""
    gate = Gate([], [], [])
    for key, limit in dict(limits).items():
        name, spelled = _WORDS[key]
        for label, found in figures.items():
            if (value := found[key]) is None:
                gate.undecided.append(f"The {name} of `{label}` was not measured.")
            elif value > limit:
                found_above = f"{spelled(value)}, above {spelled(limit)}"
                gate.tripped.append(f"The {name} of `{label}` is {found_above}.")
    return gate
