"""`--revisions OLD,NEW`: each listed backend becomes two variants, the old its baseline."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from bench._api.errors import InputError
from bench._plan.choices import MAX_VARIANTS
from bench._plan.variants import SIDES, Side, Variant
from bench._record.settings import Choice
from bench._registry import Registry
from bench._revisions.git import SUBMODULE, WORKING_TREE, Repository, Revision
from bench._revisions.working_tree import WorkingTree


def at_revisions(
    listed: Sequence[Variant],
    names: Sequence[str],
    registry: Registry,
    resolve: Callable[[Choice, str, str], Variant],
    audio_folder: str | None,
) -> list[Variant]:
    """`resolve` is given a choice, its label and the name of a side."""
    if 2 * len(listed) > MAX_VARIANTS:
        raise InputError(f"That makes over {MAX_VARIANTS} variants.", "Split the run.")
    outputs = (Path(audio_folder).resolve(),) if audio_folder else ()
    repository, *others = {Repository.around(_folder(v, registry), outputs) for v in listed}
    if others:
        raise InputError("The backends' folders lie in several repositories.", "Run one at a time.")
    old, new = revisions = [_revision(repository, name) for name in names]
    changed = old.differences(new)
    _refuse_missing_submodules(changed, revisions)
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


def _revision(repository: Repository, name: str) -> Revision:
    is_commit = name != WORKING_TREE
    return repository.revision(name) if is_commit else WorkingTree.of(repository).revision()


def _refuse_missing_submodules(changed: frozenset[str], revisions: Sequence[Revision]) -> None:
    for path in sorted(changed):
        for revision in (r for r in revisions if r.files.get(path, "").startswith(SUBMODULE)):
            raise InputError(
                f"The revisions differ in the submodule {path}, which is not checked out.",
                f"Run `git submodule update --init --recursive`, with {revision.commit[:7]} "
                "checked out if your branch lacks that submodule.",
            )


def _folder(variant: Variant, registry: Registry) -> Path:
    if variant.spec.code_folder is None:
        able = ", ".join(
            f"`{name}`" for name, spec in registry.backends.items() if spec.code_folder
        )
        raise InputError(
            f"`{variant.label}` does not run your code, so it is the same at every revision.",
            f"With --revisions, list only {able} in --backends.",
        )
    return Path(variant.options[variant.spec.code_folder])
