"""`--revisions OLD,NEW`: each listed backend becomes two variants, the old its baseline."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from bench._api.errors import InputError
from bench._plan.choices import MAX_VARIANTS
from bench._plan.variants import SIDES, Side, Variant
from bench._record.header import Choice
from bench._registry import Registry
from bench._revisions.git import WORKING_TREE, Repository


def at_revisions(
    listed: Sequence[Variant],
    names: Sequence[str],
    registry: Registry,
    resolve: Callable[[Choice, str, str], Variant],
) -> list[Variant]:
    """`resolve` is given a choice, its label and the name of a side."""
    if 2 * len(listed) > MAX_VARIANTS:
        raise InputError(f"That makes over {MAX_VARIANTS} variants.", "Split the run.")
    repository, *others = {_repository(variant, registry) for variant in listed}
    if others:
        raise InputError("The backends' folders lie in several repositories.", "Run one at a time.")
    revisions = [repository.revision(name) for name in names]
    changed = frozenset(repository.changed(*revisions))
    variants = []
    for variant in listed:
        prefix = f"{variant.label} " if len(listed) > 1 else ""
        labels = [f"{prefix}{name}@{r.short}" for name, r in zip(SIDES, revisions, strict=True)]
        for name, revision, label in zip(SIDES, revisions, labels, strict=True):
            baseline = None if label == labels[0] else labels[0]
            side = Side(name, repository, revision, changed, baseline)
            variants.append(replace(resolve(variant.choice, label, name), side=side))
    return variants


def settled_revisions(variants: Sequence[Variant]) -> tuple[str, ...]:
    """Name commits, which mean the same in every clone. Uncommitted changes have no name."""
    revisions = [variant.side.revision for variant in variants[:2] if variant.side]
    return tuple(WORKING_TREE if revision.edits else revision.commit[:12] for revision in revisions)


def _repository(variant: Variant, registry: Registry) -> Repository:
    if variant.spec.code_folder is None:
        able = ", ".join(
            f"`{name}`" for name, spec in registry.backends.items() if spec.code_folder
        )
        raise InputError(
            f"`{variant.label}` does not run your code, so it is the same at every revision.",
            f"With --revisions, list only {able} in --backends.",
        )
    return Repository.around(Path(variant.options[variant.spec.code_folder]))
