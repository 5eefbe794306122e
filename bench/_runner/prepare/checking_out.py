"""Gives each side of `--revisions` its files, builds them, and points its variant at them."""

import os
import tempfile
import weakref
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from bench._api.commands import split_command
from bench._api.errors import BenchError, InputError
from bench._plan.interpreters import python_in
from bench._plan.variants import Side, Variant, for_side
from bench._revisions.checkout import Checkout, packages_in, words_of
from bench._revisions.installed import InstalledChanges
from bench._revisions.kinds import can_run, compiled_among
from bench._revisions.mirror import Mirror
from bench._revisions.requirements import lists_node_packages, read_requirements
from bench._revisions.room import check_room, folder_on_disk_of
from bench._revisions.tree import Tree
from bench._revisions.working_tree import WorkingTree
from bench._runner.prepare.context import PreparationContext
from bench._runner.process.faults import WorkerFault
from bench._runner.process.guardian import Guardian
from bench._runner.process.worker import Caller
from bench._worker.preparing import Checker

_MOST_NAMED = 6
_MAKES_ENVIRONMENT = {"uv sync": ".venv", "npm ci": "node_modules"}


@dataclass(frozen=True)
class _Half:
    variant: Variant
    side: Side
    tree: Tree


def checked_out(variants: Sequence[Variant], context: PreparationContext) -> list[Variant]:
    sides = [variant.side for variant in variants if variant.side]
    if not sides:
        return list(variants)
    context.observer.stage("Checking out both revisions")
    halves = _planned(variants, sides, context)
    trees = list({id(half.tree): half for half in halves}.values())
    if saying := check_room([half.tree for half in trees]):
        context.observer.say(saying)
    for half in trees:
        half.tree.write()
    for half in (half for half in trees if half.variant.build):
        _build(half, context)
    moved = []
    for old, new in zip(halves[::2], halves[1::2], strict=True):
        moved += [_moved(old, new, context), _moved(new, old, context)]
    for note in dict.fromkeys(_notes(halves)):
        context.note(note)
    return moved


def _planned(
    variants: Sequence[Variant], sides: Sequence[Side], context: PreparationContext
) -> list[_Half]:
    """The variants of one side share a tree, unless they build it differently."""
    working = WorkingTree.of(sides[0].repository)
    top, scratch = working.repository.top, _scratch(working.repository.top, context)
    unsettled = sides[0].changed | sides[0].revision.differences(working.revision())
    trees: dict[object, Tree] = {}
    halves = []
    for variant, side in zip(variants, sides, strict=True):
        if (key := (side.name, variant.build, variant.build and _folder(variant))) not in trees:
            mirror = Mirror(top, Path(tempfile.mkdtemp(dir=scratch, prefix="")).resolve())
            trees[key] = Tree(working, side.revision, mirror, unsettled, bool(variant.build))
        halves.append(_Half(variant, side, trees[key]))
    for tree in trees.values():
        users = [half.variant for half in halves if half.tree is tree]
        wrappers = [file for variant in users for file in _wrappers(variant, tree.mirror)]
        tree.plan(wrappers, list(_remade(users[0])))
        if tree.stale and not tree.is_to_be_built:
            raise InputError(
                f"{min(tree.stale)} holds code that was built from one version of "
                f"{tree.to_compile[0]}, in which the revisions or the working tree differ.",
                "Say how each side builds its own, as with `build=make`. "
                "If the code does not use it, give `build=true`.",
            )
    return halves


def _scratch(top: Path, context: PreparationContext) -> Path:
    if not (better := folder_on_disk_of(top, context.cache)):
        return context.workspace.new_folder()
    folder = Path(tempfile.mkdtemp(dir=better))
    weakref.finalize(context.workspace, Guardian(folder).close)  # It removes the folder.
    return folder


def _folder(variant: Variant) -> Path:
    return Path(variant.options[str(variant.spec.code_folder)]).resolve()


def _words(variant: Variant) -> tuple[str, ...]:
    values = (variant.options[option.name] for option in variant.spec.options if option.executes)
    return words_of(filter(None, values))


def _wrappers(variant: Variant, mirror: Mirror) -> Iterator[Path]:
    """Yield the code that its options name. Only the working tree may have that."""
    for file in filter(can_run, (_folder(variant) / word for word in _words(variant))):
        if (named := mirror.destination(file)).is_relative_to(mirror.top):
            yield named


def _remade(variant: Variant) -> Iterator[Path]:
    """Yield the environments that its build makes, which would take long to copy for nothing."""
    words = " ".join(split_command(variant.build)) if variant.build else ""
    for command, name in _MAKES_ENVIRONMENT.items():
        if words.startswith(command):
            yield _folder(variant) / name


def _build(half: _Half, context: PreparationContext) -> None:
    variant, mirror = half.variant, half.tree.mirror
    context.observer.stage(f"Building {variant.label}")
    given = {k: v for k, v in {**os.environ, **variant.environment}.items() if v is not None}
    variables = {**variant.own_environment, **mirror.moved_variables(given)}
    builder = replace(variant, own_environment=variables, python=_python(half))
    words = [mirror.moved(word) for word in split_command(str(variant.build))]
    (folder := mirror.place_of(_folder(variant))).mkdir(parents=True, exist_ok=True)
    with context.workspace.helper([], builder) as worker:
        try:
            Caller(worker, None)(Checker.run, words, folder)
        except WorkerFault as fault:
            if not half.tree.caches.lend_files():
                cause = f"Building `{variant.label}` failed. {fault.cause}"
                raise BenchError(cause, "Mend its `build`.") from fault
            _build(half, context)


def _python(half: _Half) -> str:
    """Return the side's copy of an interpreter in the tree, or the one that its build made."""
    variant, mirror = half.variant, half.tree.mirror
    named = for_side(variant.choice, half.side.name).options.get("python", variant.python)
    for path in (Path(named).absolute(), Path(variant.python).absolute()):
        place = mirror.destination(path.parent) / path.name  # Its last link leaves the environment.
        if place.is_relative_to(mirror.top) and (python := python_in(mirror.place_of(place))):
            return python
    return variant.python


def _moved(half: _Half, other: _Half, context: PreparationContext) -> Variant:
    variant, mirror = half.variant, half.tree.mirror
    (folder := mirror.place_of(_folder(variant))).mkdir(parents=True, exist_ok=True)
    installed = _installed_changes(half, other)
    hook = context.workspace.new_folder()
    checkout = Checkout(half.tree, folder, hook, _words(variant), installed)
    checkout.install_hook(half.side.changed)
    options = {k: mirror.moved(v) if isinstance(v, str) else v for k, v in variant.options.items()}
    options[str(variant.spec.code_folder)] = str(folder)
    return replace(variant, options=options, checkout=checkout, python=_python(half))


def _installed_changes(half: _Half, other: _Half) -> InstalledChanges:
    choice, changed = half.variant.choice, half.side.changed
    if choice.options.keys() & {"old.python", "old.env", "new.python", "new.env"}:
        return InstalledChanges()  # The user has said what each side runs with.
    own, others = (
        read_requirements(h.tree.mirror.root, h.side.revision.files) for h in (half, other)
    )
    sources = compiled_among(changed, [*half.side.revision.files, *changed])
    packages = dict(packages_in([half.tree.mirror.root])) if sources else {}
    names = {*packages, *(part for path in sources for part in Path(path).with_suffix("").parts)}
    node_lists = [] if half.variant.build else filter(lists_node_packages, changed)
    return InstalledChanges(own, others, {n.strip("_") for n in names}, min(node_lists, default=""))


def _notes(halves: Sequence[_Half]) -> Iterator[str]:
    working = halves[0].tree.working
    if not halves[0].side.changed:
        yield "The two revisions hold the same files."
    lent: set[str] = set()
    for half in halves:
        revision, names = half.side.revision, set(half.tree.lent.values())
        wrappers = names & working.files.keys() - revision.files.keys()
        lent |= names - wrappers
        if revision.edits:
            yield f"{revision.short} is not committed, so nobody else can repeat this run."
        if wrappers:
            yield f"{revision.short} has no {_listed(wrappers)}, so it used the working tree's."
        if withheld := set(working.untracked) - names - revision.files.keys():
            yield (
                f"{revision.short} was not lent what is untracked and not ignored: "
                f"{_listed(withheld)}."
            )
        if successors := set(half.tree.successors):
            yield (
                f"{revision.short} was not lent what replaces weights that it tracks: "
                f"{_listed(successors)}. If it needs them, run `git config --add bench.link PATH`."
            )
        if half.tree.cached:
            yield f"Lent only to a side that cannot start without: {_listed(half.tree.cached)}."
    if lent:
        yield f"Lent from the working tree: {_listed(lent)}."


def _listed(paths: Iterable[str]) -> str:
    names = sorted(paths, key=lambda path: (path.count("/"), path))
    more = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + (f" and {more:,} more" if more > 0 else "")
