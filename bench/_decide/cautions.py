"""What was wrong with the runs behind a decision."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from bench._analysis.lists import counted
from bench._decide.populations import identity
from bench._digest.digest import Digest, VariantDigest


def leader_cautions(
    leader: str, rows: Sequence[VariantDigest], faulty: Sequence[VariantDigest]
) -> Iterator[str]:
    if rows and not any(row.fidelity.grade for row in rows):
        yield f"The output of `{leader}` was never graded."
    if any(row.is_apart for row in rows):
        yield f"`{leader}` was judged on its own: how it sounds beside the others had no say."
    imperfect = (row.fidelity for row in rows if row.fidelity.grade in ("close", "differs"))
    if odd := next(imperfect, None):
        yield f"The output of `{leader}` is graded {odd.grade}: {', '.join(odd.deviations)}."
    labels = {row.label for row in rows}
    if faults := sorted({variant.status for variant in faulty if variant.label in labels}):
        yield f"`{leader}` did not finish every run: {', '.join(faults)}."


def unlike_runs(runs: Sequence[Digest]) -> Iterator[str]:
    """Name what differs among runs that are pooled, since ratios may change with it."""
    values: dict[str, dict[str, None]] = defaultdict(dict)
    details = dict.fromkeys(name for run in runs for name in run.weights.details)
    for run in runs:
        own = {name: run.weights.details.get(name, "unset") for name in details}
        own |= {"corpus": run.corpus, "bench's version": run.tool_version}
        for variant in run.measured:
            own |= {
                f"{package}'s version": version
                for package, version in variant.versions.items()
                if package not in variant.runtime and package not in variant.identity
            }
        for name, value in own.items():
            values[name][value] = None
    unlike = [f"{name} ({_few(list(found))})" for name, found in values.items() if len(found) > 1]
    if unlike:
        yield f"The pooled runs differ in {'; '.join(unlike)}. The ratios may depend on that."


def _few(values: Sequence[str]) -> str:
    return ", ".join(values[:4]) + (f" and {len(values) - 4} more" if values[4:] else "")


def run_cautions(runs: Sequence[Digest]) -> Iterator[str]:
    yield from dict.fromkeys(caveat for run in runs for caveat in run.weights.caveats)
    if any(variant.duration != 1 for run in runs for variant in run.measured):
        yield "The voices differ in pace, so a lead leaves out what quicker speech explains."
    if disturbed := [run for run in runs if run.disturbances]:
        example = " ".join(disturbed[0].disturbances)
        yield f"Other work disturbed {len(disturbed)} of {counted(len(runs), 'run')}. {example}"
    if any(run.replay for run in runs):
        yield (
            "A replay's repeats are of other sentences than its new ones, so it prices only new "
            "text. To price a repeat rate, run the log without --replay."
        )
    if any(run.load_terms for run in runs):
        yield "Only a load test's requests without load are priced. See its report for capacity."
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
