"""Picks the winner from pairwise ratios, or says why there is none."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from bench._decide.pairing import LogRatios
from bench._decide.traffic import Traffic
from bench._share.digest import Digest, VariantDigest

Ratios = Mapping[str, Mapping[str, LogRatios]]
"""`ratios[a][b]` is the cost of a over that of b. Both orders are present."""

NOT_ENOUGH = "not enough evidence"


@dataclass(frozen=True)
class Winner:
    default: str | None
    leader: str | None
    """The default, or failing one, the backend that is ahead so far."""
    reason: str


def why_barred(run: Digest, variant: VariantDigest, traffic: Traffic) -> str | None:
    """Say why a measured backend may not win, however fast it is."""
    grade, limit = variant.fidelity.grade, traffic.max_memory_bytes
    deviations = ", ".join(variant.fidelity.deviations)
    if grade == "broken":
        return f"its output is broken ({deviations})"
    if grade == "differs" and not traffic.allow_differs:
        return f"its output differs ({deviations}); --allow-differs admits it"
    if variant.failed_requests:
        return f"{variant.failed_requests} of its requests failed"
    if variant.skipped and run.complete:
        return f"it skipped {variant.skipped} sentence(s)"
    peak = max(variant.memory.values(), default=0)
    if limit is not None and not peak:
        return "its memory was not measured"
    if limit is not None and peak > limit:
        return f"it needs {peak >> 20} MiB, over --max-memory"
    return None


def choose(
    candidates: Sequence[str], ratios: Ratios, min_effect: float, *, had_rivals: bool
) -> Winner:
    """`candidates` come in the order first listed, so that in a tie the baseline stays."""
    if not candidates:
        return Winner(None, None, f"{NOT_ENOUGH}: no backend both ran and qualified")
    if len(candidates) == 1:
        (only,) = candidates
        if had_rivals:
            return Winner(only, only, "it is the only backend that qualifies")
        return Winner(None, only, f"{NOT_ENOUGH}: `{only}` was compared with nothing that differs")

    def verdict(first: str, second: str) -> str | None:
        found = ratios.get(first, {}).get(second)
        return found.verdict(min_effect) if found else None

    def worst_ratio(name: str) -> float:
        return max((found.ratio for found in ratios.get(name, {}).values()), default=1e300)

    unbeaten = [a for a in candidates if all(verdict(a, b) != "slower" for b in ratios.get(a, {}))]
    if len(unbeaten) == 1:
        return Winner(unbeaten[0], unbeaten[0], "it is the cheapest")
    if unbeaten and all(verdict(unbeaten[0], other) == "same" for other in unbeaten[1:]):
        tied = ", ".join(f"`{name}`" for name in unbeaten[1:])
        return Winner(unbeaten[0], unbeaten[0], f"it is listed first, and costs the same as {tied}")
    leader = min(unbeaten or candidates, key=worst_ratio)
    if not unbeaten:
        return Winner(None, leader, f"{NOT_ENOUGH}: the runs contradict one another")
    others = [name for name in unbeaten if name != leader]
    rival = next((name for name in others if verdict(leader, name) != "same"), others[0])
    if verdict(leader, rival) is None:
        lack = f"no run prices both `{leader}` and `{rival}` for this traffic"
        return Winner(None, leader, f"{NOT_ENOUGH}: {lack}; run them together, in all scenarios")
    return Winner(None, leader, f"{NOT_ENOUGH}: `{leader}` and `{rival}` need more rounds")
