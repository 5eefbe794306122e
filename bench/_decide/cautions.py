"""What was wrong with the runs behind a decision."""

from collections.abc import Iterator, Sequence

from bench._decide.populations import identity
from bench._share.digest import Digest


def run_cautions(runs: Sequence[Digest]) -> Iterator[str]:
    yield from dict.fromkeys(caveat for run in runs for caveat in run.weights.caveats)
    if disturbed := [run for run in runs if run.disturbances]:
        example = " ".join(disturbed[0].disturbances)
        yield f"{len(disturbed)} of {len(runs)} run(s) were disturbed. {example}"
    if any(run.replay for run in runs):
        yield (
            "A replay's repeats are of other sentences than its new ones, so it prices only new "
            "text. To price a repeat rate, run the log without --replay."
        )
    caches = {run.cache for run in runs}
    if "user" in caches:
        yield "Some starts were not cold: they began with a copy of the user's disk caches."
    if "keep" in caches:
        yield "With `--cache keep` only one start is cold, so the intervals leave out its noise."
    if any(v.device and v.device.is_external for run in runs for v in run.measured):
        yield (
            "Some runs used a server that was already running. Their costs leave out the start, "
            "and they are grouped by the client's hardware."
        )
    yield from dict.fromkeys(caution for run in runs for caution in _duplicates(run))


def _duplicates(run: Digest) -> Iterator[str]:
    first: dict[object, str] = {}
    for variant in run.measured:
        if (label := first.setdefault(identity(variant), variant.label)) != variant.label:
            yield f"`{variant.label}` has the effective settings of `{label}`, which stands for it."
