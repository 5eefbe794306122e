"""Lets `decide` choose by a time that a listener hears, in place of a request's whole time."""

from collections.abc import Iterable

from msgspec.structs import replace

from bench._api.errors import InputError
from bench._digest.digest import Digest, VariantDigest
from bench._record.scenarios import NOVEL


def priced_by(measure: str, runs: Iterable[Digest]) -> tuple[list[Digest], list[str]]:
    """Make `audible` or `stall` each run's only cost. Also return why any run is left out."""
    kept, problems = [], []
    for run in runs:
        if all(measure in round_ for variant in run.measured for round_ in variant.rounds):
            kept.append(replace(run, variants=tuple(_only(measure, v) for v in run.variants)))
        else:
            problems.append(f"Run {run.run_id} has no `{measure}` times, and is left out.")
    if not kept:
        raise InputError(
            f"No run has `{measure}` times.", "Run again with this release, or leave out --by."
        )
    return kept, problems


def _only(measure: str, variant: VariantDigest) -> VariantDigest:
    return replace(
        variant,
        rounds=tuple({NOVEL: round_[measure]} for round_ in variant.rounds),
        pairs={NOVEL: variant.pairs[measure]} if measure in variant.pairs else {},
        bounded_errors={NOVEL: error} if (error := variant.bounded_errors.get(measure)) else {},
        duration=1,  # A voice's pace explains nothing of a wait.
    )
