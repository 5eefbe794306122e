"""Who may not win, however fast."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from bench._analysis.lists import counted
from bench._digest.digest import VariantDigest
from bench._judge.traffic import Traffic


class Bar(NamedTuple):
    kind: Literal["broken", "differs", "failed", "skipped", "memory"]
    brief: str
    """For a table's cell."""
    why: str


def bars(variant: VariantDigest, traffic: Traffic) -> Iterator[Bar]:
    """Yield those of a measured variant, the gravest first."""
    fidelity, limit = variant.fidelity, traffic.max_memory_bytes
    deviations = ", ".join(fidelity.deviations)
    if fidelity.grade == "broken":
        yield Bar("broken", "broken output", f"its output is broken ({deviations})")
    keeps_words = fidelity.keeps_words or (traffic.awaits_words and not fidelity.words)
    is_as_good = keeps_words and not fidelity.loses_score
    is_admitted = traffic.allow_differs or (traffic.allow_same_words and is_as_good)
    if fidelity.grade == "differs" and not is_admitted:
        detail, flag = ", and scores lower" * fidelity.loses_score, "--allow-differs"
        if fidelity.keeps_words and not fidelity.loses_score:
            detail, flag = ", in the same words", "--allow-same-words"
        why = f"its output differs ({deviations}){detail}; {flag} admits it"
        yield Bar("differs", "output differs", why)
    if failed := variant.failed_requests:
        yield Bar("failed", f"{failed} failed", f"{failed} of its requests failed")
    if skipped := variant.skipped:
        yield Bar("skipped", f"{skipped} skipped", f"it skipped {counted(skipped, 'sentence')}")
    peak = max(variant.memory.values(), default=0)
    if limit is not None and not peak:
        yield Bar("memory", "no memory figure", "its memory was not measured")
    if limit is not None and peak > limit:
        yield Bar("memory", "over the limit", f"it needs {peak / 2**20:.0f} MiB, over --max-memory")


def first_bar(variant: VariantDigest, traffic: Traffic) -> Bar | None:
    return next(bars(variant, traffic), None)


def why_not_listed(variant: VariantDigest) -> str | None:
    """On a board, where nobody reads a caution, audio must also have been shown to be right."""
    if variant.status != "ok":
        return f"its status is {variant.status}"
    if variant.fidelity.grade == "differs":
        return f"its output differs ({', '.join(variant.fidelity.deviations)})"
    if bar := first_bar(variant, Traffic()):
        return bar.why
    if variant.fidelity.grade is None:
        return "its audio was not checked"
    if not variant.rounds:
        return "it has no whole round of new sentences"
    return None if variant.rtf else "neither its data nor its table gives an RTF"
