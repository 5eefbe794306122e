"""How many listeners each backend served in two load tests, and the gate on that."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from bench._api.errors import InputError
from bench._share.digest import Digest, VariantDigest


class CapacityChange(Struct, frozen=True):
    label: str
    old: int
    new: int | None
    """None if the new run's search did not end."""
    new_may_be_higher: bool = False


def capacity_changes(
    old: Digest, new: Digest, pairs: Sequence[tuple[VariantDigest, VariantDigest | None]]
) -> list[CapacityChange]:
    if old.load_terms and new.load_terms and old.load_terms != new.load_terms:
        raise InputError(
            "The two load tests ask different things of a backend.",
            "Run both with the same --audible-limit, --stall-limit and --repeat-rate.",
        )
    return [
        CapacityChange(before.label, before.capacity, after.capacity, after.capacity_may_be_higher)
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
        name = f"`{change.label}`"
        if change.new is None:
            yield f"{name} has no capacity figure in the new run."
        elif change.new < (1 - limit) * change.old:
            doubt = " The new search was ended by the load generator." * change.new_may_be_higher
            yield f"The capacity of {name} fell from {change.old} to {change.new}.{doubt}"
