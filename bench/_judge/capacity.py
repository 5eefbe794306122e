"""How many listeners each backend served in two load tests, and the gate on that."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from bench._api.errors import InputError
from bench._digest.digest import Digest, VariantDigest


class CapacityChange(Struct, frozen=True):
    label: str
    old: int
    new: int | None
    """None if the new run's search did not end."""
    new_may_be_higher: bool = False
    """Whether the load generator or a busy machine may have held the new one down."""


def capacity_changes(
    old: Digest, new: Digest, pairs: Sequence[tuple[VariantDigest, VariantDigest | None]]
) -> list[CapacityChange]:
    if old.load_terms and new.load_terms and old.load_terms != new.load_terms:
        raise InputError(
            "The two load tests ask different things of a backend.",
            "Run both with the same --audible-limit, --stall-limit and --repeat-rate.",
        )
    return [
        CapacityChange(
            before.label,
            before.capacity,
            after.capacity,
            after.capacity_may_be_higher or new.was_noisy,
        )
        for before, after in pairs
        if after and before.capacity is not None
    ]


def lost_capacity(changes: Sequence[CapacityChange], limit: float) -> Iterator[str]:
    if not changes:
        raise InputError(
            "The old run found no capacity, so --fail-capacity could never trip.",
            "Record both runs with `bench load`, without --listeners or --rate.",
        )
    for change in changes:
        if _has_fallen(change, limit) and not change.new_may_be_higher:
            yield f"The capacity of `{change.label}` fell from {change.old} to {change.new}."


def unknown_capacity(changes: Sequence[CapacityChange], limit: float) -> Iterator[str]:
    for change in changes:
        if change.new is None:
            yield f"`{change.label}` has no capacity figure in the new run."
        elif _has_fallen(change, limit) and change.new_may_be_higher:
            yield (
                f"The capacity of `{change.label}` fell from {change.old} to {change.new}, but the "
                "load generator or other programs may have held it down. Use a quieter machine."
            )


def _has_fallen(change: CapacityChange, limit: float) -> bool:
    return change.new is not None and change.new < (1 - limit) * change.old
