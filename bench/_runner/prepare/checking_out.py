"""Gives each side of `--revisions` its files, builds them, and points its variant at them."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from bench._api.commands import split_command
from bench._api.errors import BenchError
from bench._plan.interpreters import python_in
from bench._plan.variants import Side, Variant, for_side
from bench._revisions.checkout import Checkout, words_of
from bench._revisions.git import WORKING_TREE
from bench._revisions.kinds import is_source, lists_requirements, needs_building
from bench._revisions.tree import Tree
from bench._runner.prepare.context import PreparationContext
from bench._runner.process.faults import WorkerFault
from bench._runner.process.worker import Caller
from bench._worker.checking import Checker


def checked_out(variants: Sequence[Variant], context: PreparationContext) -> list[Variant]:
    trees: dict[object, Tree] = {}
    moved = []
    for variant in variants:
        if (side := variant.side) is None:
            return list(variants)
        folder = Path(variant.options[str(variant.spec.code_folder)]).resolve()
        if (key := (side.name, variant.build, folder)) not in trees:
            trees[key] = _tree(variant, side, folder, context)
        moved.append(_moved_into(trees[key], variant, side, folder, context))
    for note in dict.fromkeys(_notes(moved)):
        context.note(note)
    return moved


def _tree(variant: Variant, side: Side, folder: Path, context: PreparationContext) -> Tree:
    context.observer.stage(f"Checking out {variant.label}")
    repository, root = (
        side.repository,
        context.workspace.new_folder().resolve() / side.repository.top.name,
    )
    unlike = repository.changed(side.revision, repository.revision(WORKING_TREE))
    # Where the sides differ in such sources, nothing says which of them the user last built.
    is_current = not variant.build and not any(map(needs_building, unlike | side.changed))
    tree = Tree(repository, side.revision, root, lends_built_code=is_current)
    tree.write()
    tree.place_of(folder).mkdir(parents=True, exist_ok=True)
    if variant.build:
        context.observer.stage(f"Building {variant.label}")
        with context.workspace.helper([], variant) as worker:
            try:
                words = split_command(variant.build)
                Caller(worker, None)(Checker.run, words, tree.place_of(folder))
            except WorkerFault as fault:
                worker.close()
                cause = f"Building `{variant.label}` failed. {fault.cause}"
                raise BenchError(cause, f"Its log ends:\n{worker.log_tail()}") from fault
    tree.link_environments()
    return tree


def _moved_into(
    tree: Tree, variant: Variant, side: Side, folder: Path, context: PreparationContext
) -> Variant:
    executing = (o.name for o in variant.spec.options if o.executes and variant.options[o.name])
    words = words_of(variant.options[name] for name in executing)
    checkout = Checkout(tree, tree.place_of(folder), context.workspace.new_folder(), words)
    # Such as a wrapper for bench that only the new revision has.
    for file in (Path(os.path.normpath(folder / word)) for word in words):
        if os.path.isfile(file):  # noqa: PTH113
            tree.borrow(file)
    checkout.install_hook(side.changed)
    options = {
        k: checkout.moved(v) if isinstance(v, str) else v for k, v in variant.options.items()
    }
    options[str(variant.spec.code_folder)] = str(checkout.folder)
    python = for_side(variant.choice, side.name).options.get("python")
    built = variant.build and python and python_in(tree.place_of(Path(python).absolute()))
    return replace(variant, options=options, checkout=checkout, python=built or variant.python)


def _notes(variants: Sequence[Variant]) -> Iterator[str]:
    for old, new in zip(variants[::2], variants[1::2], strict=True):
        assert new.side and old.checkout and new.checkout
        if not new.side.changed:
            yield "The two revisions hold the same files."
        is_shared = old.python == new.python and not (old.build or new.build)
        if is_shared and (lists := sorted(filter(lists_requirements, new.side.changed))):
            yield (
                f"The revisions differ in {Path(lists[0]).name}, but ran with the same packages. "
                "If their dependencies differ, give `old.python` and `new.python`, or `build`."
            )
        for checkout in (old.checkout, new.checkout):
            revision = checkout.tree.revision
            short = revision.short
            if revision.edits:
                yield f"{short} is not committed, so nobody else can repeat this run."
            for word in checkout.words if not revision.is_working_tree else ():
                if is_source(word) and checkout.folder / word in checkout.tree.lent:
                    yield f"{short} has no {Path(word).name}, so it used the working tree's."
