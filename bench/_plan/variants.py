"""Resolves what was typed into variants, refusing every mistake before any work starts."""

import os
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from dataclasses import replace as replace_field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from bench._api.errors import InputError
from bench._api.options import Option, Options
from bench._api.specs import BackendSpec, ModelSpec
from bench._plan.choices import MAX_VARIANTS, format_choice, parse_sweep, swept
from bench._plan.interpreters import home_of, interpreter
from bench._plan.own_models import MODEL, OwnModel, choosing_options, model_of
from bench._plan.pool import Utterance
from bench._plan.routes import can_export, routed
from bench._record.credentials import may_be_secret
from bench._record.locations import FILL_IN
from bench._record.privacy import Scrubber
from bench._record.settings import Choice, Settings
from bench._registry import Registry
from bench._revisions.checkout import Checkout
from bench._revisions.git import Repository, Revision
from bench._suggest import unknown
from bench.forms import TEXT

COMMON_OPTIONS = (
    Option("threads", int, None, "CPU threads, in place of the run's common count", minimum=1),
    Option("python", Path, None, "run the worker in this interpreter"),
    Option("env", str, None, "or in this environment of `bench env`"),
)
EXPORT_OPTIONS = (
    Option("export_python", Path, None, "export in this interpreter; unset is the worker's"),
    Option("export_env", str, None, "or in this environment of `bench env`"),
)
REVISION_OPTIONS = (
    Option("build", str, None, "with --revisions, a command to run first in each", private=True),
)
SIDES = ("old", "new")
_VARIABLE = "env."


@dataclass(frozen=True)
class Side:
    """What makes a variant one half of `--revisions`."""

    name: str
    repository: Repository
    revision: Revision
    changed: frozenset[str]
    """The files in which the two revisions differ."""
    baseline: str | None
    """For the new side, the old one's label."""


@dataclass(frozen=True, eq=False)
class Variant:
    label: str
    choice: Choice
    spec: BackendSpec
    options: Options
    own_environment: Mapping[str, str | None]
    """The variables that the user set on top of the backend's."""
    python: str
    threads: int
    export_python: str
    build: str | None = None
    side: Side | None = None
    checkout: Checkout | None = None
    """Set once its side has been checked out."""
    own_model: OwnModel | None = None

    @property
    def environment(self) -> dict[str, str | None]:
        return {**self.spec.environment, **self.own_environment}

    @property
    def takes_text(self) -> bool:
        return self.spec.form == TEXT or self.own_model is not None

    @property
    def may_keep_answers(self) -> bool:
        """Whether it is the user's own code, which may have a cache."""
        return self.spec.form == TEXT

    def inputs(self, utterance: Utterance) -> list[Any]:
        """Return what its engine is given for each part of the utterance."""
        return [utterance.sentence.text] if self.takes_text else utterance.prepared.parts


def expand_name(choice: Choice, named: Mapping[str, Choice], registry: Registry) -> Choice:
    """Replace a variant's name from `bench.toml` by its definition."""
    if base := named.get(choice.backend):
        if choice.backend in registry.backends:
            raise InputError(f"The variant `{choice.backend}` has a backend's name.", "Rename it.")
        label = choice.label or _public_name(
            choice, replace(base, options=choice.options), registry
        )
        return replace(base, label=label, options=base.options | choice.options)
    if choice.backend not in registry.backends:
        names = [*registry.backends, *named]
        raise unknown("backend", choice.backend, names, " ".join(registry.problems))
    return choice


def expand_sweeps(
    choices: Sequence[Choice], sweeps: Sequence[str], model: ModelSpec, registry: Registry
) -> list[Choice]:
    """Multiply each choice by the sweeps whose option it has."""
    parsed = [parse_sweep(sweep) for sweep in sweeps]
    known = {name for choice in choices for name in _option_names(choice, model, registry)}
    expanded = []
    for choice in choices:
        spec, names = registry.backend(choice.backend), _option_names(choice, model, registry)
        further = (key for key, _ in parsed if _family(spec, key))
        # Not those that are meant for another backend.
        names |= {key for key in further if key not in known or key in choice.options}
        expanded += swept(
            choice, [s for s in parsed if s[0] in names or s[0].startswith(_VARIABLE)]
        )
    for key, _ in parsed:
        if not any(key in choice.options for choice in expanded):
            raise unknown("option to sweep called", key, known)
    return expanded


def resolve_all(
    choices: Sequence[Choice], model: ModelSpec, registry: Registry, threads: int
) -> list[Variant]:
    return [
        resolve(choice, label, registry, threads, model)
        for choice, label in zip(choices, _labels(choices, registry), strict=True)
    ]


def resolve_apart(
    choices: Sequence[Choice], settings: Settings, registry: Registry, threads: int
) -> list[Variant]:
    """Give each item that runs a built-in model its own: the one that it names, or the run's."""
    usual, resolved = registry.model(settings.model), []
    for choice, label in zip(choices, _labels(choices, registry), strict=True):
        model = model_of(choice, usual, registry)
        declared = choosing_options(registry.backend(choice.backend), model)
        chosen = {o.name: choice.options[o.name] for o in declared if o.name in choice.options}
        rest = {name: value for name, value in choice.options.items() if name not in chosen}
        variant = resolve(replace(choice, options=rest), label, registry, threads, model)
        if declared and model.is_sampled:
            raise InputError(
                f"`{model.name}` is graded on its tokens, so it cannot stand beside other engines.",
                f"Measure it in a run of its own, with `--model {model.name}`.",
            )
        if declared:
            typed = (settings.model_options if model is usual else {}) | chosen
            typed.pop(MODEL.name, None)
            options, asked = parse_options(model.options, typed, model.name), settings.text.language
            language = (model.voice_language and model.voice_language(options, asked)) or asked
            settled = choice.options | variant.choice.options | absolute_paths(declared, chosen)
            variant = replace_field(
                variant,
                choice=replace(choice, options=settled),
                own_model=OwnModel(model, options, language),
            )
        resolved.append(variant)
    return resolved


def resolve(
    choice: Choice,
    label: str,
    registry: Registry,
    threads: int,
    model: ModelSpec | None = None,
    side: str = SIDES[1],
) -> Variant:
    spec = registry.backend(choice.backend)
    given = for_side(choice, side).options if spec.code_folder else choice.options
    if name := min((key for key, value in given.items() if FILL_IN in value), default=None):
        raise InputError(f"`{name}` still holds {FILL_IN}.", "Put your own value in its place.")
    variables = {k: v for k, v in given.items() if k.startswith(_VARIABLE)}
    typed = {key: value for key, value in given.items() if key not in variables}
    if model is None:  # Those of the models are checked once one is chosen.
        of_models = {
            option.name
            for each in registry.models.values()
            for option in (*each.variant_options, *choosing_options(spec, each))
        }
        typed = {key: value for key, value in typed.items() if key not in of_models}
    declared = declared_options(spec, model)
    if model:
        _refuse_clashes(spec, declared, registry)
    declared += _further(spec, typed)
    of_run = {option.name for option in model.options} if model else set()
    if name := min(typed.keys() & of_run - {option.name for option in declared}, default=None):
        flag = f"--model-option {name}={typed[name]}"
        raise InputError(f"`{name}` is set for the whole run.", f"Write `{flag}`.")
    options = parse_options(declared, typed, spec.name)
    own = {key.removeprefix(_VARIABLE): value or None for key, value in variables.items()}
    if reserved := own.keys() & {"", *(cache.variable for cache in spec.caches)}:
        raise InputError(
            f"`{_VARIABLE}{min(reserved)}` cannot be set: each process gets private caches.",
            "To start from your own, export the variable and pass `--cache user`.",
        )
    common = {o.name: options.pop(o.name, None) for o in (*COMMON_OPTIONS, *EXPORT_OPTIONS)}
    build = str(options.pop("build") or "") if spec.code_folder else ""
    options |= spec.fixed
    taken = routed(spec, options, model, registry)
    if form := registry.forms.get(taken.form):
        options = parse_options(form.options, {}, form.name) | options
    if build and common["python"] and not Path(str(common["python"])).exists():
        common["python"] = None  # The build is to make it.
    if spec.code_folder and spec.runs_in == "worker" and not (common["python"] or common["env"]):
        common["python"] = os.environ.get("BENCH_PYTHON")  # Where the user's packages are.
    python, export_python = interpreter(common), interpreter(common, "export_")
    if export_python and not taken.export:
        raise InputError(f"`{label}` exports nothing.", "Leave out its exporting environment.")
    python = python or (home_of(model) if model else sys.executable)
    return Variant(
        label=label,
        choice=replace(choice, options=choice.options | absolute_paths(declared, choice.options)),
        spec=taken,
        options=options,
        own_environment=own,
        python=python,
        threads=common["threads"] if isinstance(common["threads"], int) else threads,
        export_python=export_python or python,
        build=build or None,
    )


def refuse_too_many(variants: int) -> None:
    if variants > MAX_VARIANTS:
        raise InputError(f"That makes over {MAX_VARIANTS} variants.", "Split the run.")


def for_side(choice: Choice, side: str) -> Choice:
    """An option written as `old.NAME` or `new.NAME` holds for that side alone."""
    shared = {key: value for key, value in choice.options.items() if key == without_side(key)}
    own = {without_side(k): v for k, v in choice.options.items() if k.startswith(f"{side}.")}
    return replace(choice, options=shared | own)


def without_side(key: str) -> str:
    side, _, name = key.partition(".")
    return name if name and side in SIDES else key


def parse_options(
    declared: Sequence[Option], typed: Mapping[str, str], owner: str
) -> dict[str, object]:
    by_name = {option.name: option for option in declared}
    values: dict[str, object] = {option.name: option.default for option in declared}
    paths = {o.name: o.default for o in declared if o.type is Path and isinstance(o.default, str)}
    for name, text in {**paths, **typed}.items():
        if name not in by_name:
            raise unknown(f"option of {owner} called", name, by_name)
        try:
            values[name] = by_name[name].parse(text)
        except ValueError as wanted:
            raise InputError(
                f"`{name}={text}` does not suit {owner}.", f"It takes {wanted}."
            ) from None
    return values


def absolute_paths(declared: Sequence[Option], typed: Mapping[str, str]) -> dict[str, str]:
    """Return the path options in a form that a run resumed from another folder can use."""
    return {
        o.name: str(o.parse(typed[o.name])) for o in declared if o.type is Path and o.name in typed
    }


def public_choice(choice: Choice, scrubber: Scrubber) -> Choice:
    """Return the choice as a record may show it."""

    def shown(name: str, value: str) -> str:
        if name.startswith(_VARIABLE) and value:
            return scrubber.variable(name.removeprefix(_VARIABLE), value)
        return scrubber.option(name, value)

    options = {key: shown(without_side(key), value) for key, value in choice.options.items()}
    return replace(choice, label=scrubber.value(choice.label), options=options)


def hidden_values(choices: Iterable[Choice]) -> Iterator[str]:
    """Yield the values of the options and variables that a record does not show as typed."""
    scrubber = Scrubber()
    for choice in choices:
        shown = public_choice(choice, scrubber).options
        yield from (value for name, value in choice.options.items() if value != shown[name])


def private_values(choices: Iterable[Choice], registry: Registry) -> Iterator[str]:
    """Yield the values of the options that their backends declare private."""
    for choice in (for_side(each, side) for each in choices for side in SIDES):
        spec = registry.backend(choice.backend)
        private = (
            o.name
            for o in (*declared_options(spec, None), *_further(spec, choice.options))
            if o.private
        )
        yield from (choice.options[name] for name in private if name in choice.options)


def executing_options(choice: Choice, model: ModelSpec, registry: Registry) -> set[str]:
    """Return which of its options could choose what runs. Variables and unknown names could."""
    declared = declared_options(registry.backend(choice.backend), model)
    return choice.options.keys() - {option.name for option in declared if not option.may_execute}


def _public_name(shown: Choice, meant: Choice, registry: Registry) -> str:
    is_known = meant.backend in registry.backends
    scrubber = Scrubber(options=private_values([meant], registry) if is_known else ())
    # Only its absolute path shows that a bare name, as in `folder=old`, is a folder's.
    declared = declared_options(registry.backend(meant.backend), None) if is_known else []
    paths = absolute_paths(declared, {k: value for k, value in shown.options.items() if value})
    public = public_choice(replace(shown, options=shown.options | paths), scrubber)
    return public.label or format_choice(public)


def _refuse_clashes(spec: BackendSpec, declared: Sequence[Option], registry: Registry) -> None:
    """A model is given all of a variant's options together, so a name must have one meaning."""
    clashes = {name for name, n in Counter(option.name for option in declared).items() if n > 1}
    own = {option.name: option for option in spec.options}
    for of_form in registry.forms[spec.form].options if spec.form in registry.forms else ():
        if (option := own.get(of_form.name)) and not _means_the_same(option, of_form):
            clashes.add(option.name)
    if clashes:
        raise InputError(
            f"The option `{min(clashes)}` of `{spec.name}` clashes with one of that name which "
            "belongs to the model, to its form or to bench.",
            "The backend's plugin must rename it.",
        )


def _means_the_same(option: Option, of_form: Option) -> bool:
    is_narrower = not of_form.choices or set(option.choices) <= set(of_form.choices)
    return is_narrower and option.type in ({str, Path} if of_form.type is Path else {of_form.type})


def declared_options(spec: BackendSpec, model: ModelSpec | None) -> list[Option]:
    of_model = model.variant_options if model and spec.form != TEXT else ()
    exporting = EXPORT_OPTIONS if can_export(spec) else ()
    return [
        *of_model,
        *spec.options,
        *COMMON_OPTIONS,
        *exporting,
        *(REVISION_OPTIONS if spec.code_folder else ()),
    ]


def _option_names(choice: Choice, usual: ModelSpec, registry: Registry) -> set[str]:
    spec, model = registry.backend(choice.backend), model_of(choice, usual, registry)
    return {o.name for o in (*declared_options(spec, model), *choosing_options(spec, model))}


def _further(spec: BackendSpec, typed: Mapping[str, str]) -> list[Option]:
    """Declare the remaining options: those of a family such as `header.*`, or any at all."""
    known = {option.name for option in declared_options(spec, None)}
    return [
        replace_field(family, name=name, private=family.private or may_be_secret(name, value))
        for name, value in typed.items()
        if name not in known and not name.startswith(_VARIABLE) and (family := _family(spec, name))
    ]


def _family(spec: BackendSpec, name: str) -> Option | None:
    anything = Option("*", str, None, "", executes=True) if spec.further_options else None
    return next((option for option in spec.options if fnmatchcase(name, option.name)), anything)


def _labels(choices: Sequence[Choice], registry: Registry) -> list[str]:
    """An item without a label is called what it is, so that no option hides behind a name."""
    refuse_too_many(len(choices))
    for label, count in Counter(choice.label for choice in choices if choice.label).items():
        if count > 1:
            raise InputError(f"Two backends are labelled `{label}`.", "Give each its own label.")
    labels: list[str] = []
    for choice in choices:
        label = plain = _public_name(choice, choice, registry)
        copy = 1
        while label in labels:
            copy += 1
            label = f"{plain} ({copy})"
        labels.append(label)
    return labels
