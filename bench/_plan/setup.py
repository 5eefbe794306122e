"""Checks the settings and resolves their names. Nothing here is slow or starts a process."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from bench._api.errors import InputError
from bench._api.hosts import HOSTS
from bench._api.options import Options
from bench._api.specs import ModelSpec
from bench._corpus.corpus import Corpus
from bench._corpus.text import STDIN
from bench._plan import variants
from bench._plan.instruments import Instruments, choose_instruments, public_model
from bench._plan.language import choose_text
from bench._plan.own_models import all_take_text, shared_language
from bench._plan.variants import SIDES, Side, Variant
from bench._probes.limits import common_threads
from bench._record.privacy import Scrubber
from bench._record.settings import NO_REFERENCE, Choice, Settings
from bench._registry import Registry
from bench._revisions.git import SUBMODULE, WORKING_TREE, Repository, Revision
from bench._revisions.working_tree import WorkingTree
from bench._workloads.standard.plan import Planner

MOST_GENERATED = 100_000


@dataclass(frozen=True)
class Setup:
    settings: Settings
    """With defaults filled in and paths made absolute. The counts may still be open."""
    model: ModelSpec
    model_options: Options
    variants: list[Variant]
    optional: bool
    """Whether the variants are defaults, of which those that cannot run are dropped."""
    reference: Variant | None
    corpus: Corpus
    as_read: Corpus
    """The corpus before the workload adapted it."""
    reserved: Corpus
    language: str | None
    private_values: tuple[str, ...]
    """Those of the options that are declared private."""
    instruments: Instruments

    @property
    def planner(self) -> Planner:
        return self.settings.workload.planner()(self.settings, self.model)

    @property
    def records_text(self) -> bool:
        """Whether the record may hold the sentences, and not only their hashes."""
        return not self.corpus.is_private or self.settings.text.record_text

    def of(self, variant: Variant) -> "Setup":
        """Return it with the model that this variant runs."""
        if (own := variant.own_model) is None:
            return self
        return replace(self, model=own.spec, model_options=own.options, language=own.language)

    def reseeded(self, seed: int) -> "Setup":
        other = replace(self, settings=self.settings.changed(seed=seed))
        return replace(other, corpus=other.planner.adapted(self.as_read))


def set_up(settings: Settings, registry: Registry) -> Setup:
    model = registry.model(settings.model)
    backends = registry.backends_for(model)
    misplaced = settings.model_options.keys() & {option.name for option in model.variant_options}
    if backends and (name := min(misplaced, default=None)):
        usual = next((backend for backend in backends if backend.default), backends[0])
        item = f"{usual.name}[{name}={settings.model_options[name]}]"
        raise InputError(f"`{name}` is set for each backend.", f"Write `--backends '{item}'`.")
    model_options = variants.parse_options(model.options, settings.model_options, model.name)
    threads = settings.workers.threads or common_threads()
    planner = settings.workload.planner()(settings, model)
    choices = settings.backends or planner.default_choices(registry, threads)
    if not choices:
        raise InputError(f"No backend runs {model.name} by default.", "Name one with --backends.")
    choices = variants.expand_sweeps(choices, settings.sweeps, model, registry)
    settled_options = settings.model_options | variants.absolute_paths(
        model.options, settings.model_options
    )
    hidden = [settled_options.get(option.name, "") for option in model.options if option.private]
    of_voices = None
    if all_take_text(choices, settings, model, registry):
        resolved = variants.resolve_apart(choices, settings, registry, threads)
        of_voices = shared_language({v.label: v.own_model for v in resolved if v.own_model})
        model, model_options = registry.text_model(), {}
        planner = settings.workload.planner()(settings, model)
    else:
        resolved = variants.resolve_all(choices, model, registry, threads)

    if settings.revisions:
        resolved = _at_revisions(resolved, settings, registry, threads, model)

    if settings.checks.save_audio and settings.checks.fidelity == "none":
        raise InputError("--save-audio keeps the scored audio.", "Leave out `--fidelity none`.")
    if settings.checks.transcribe and settings.checks.fidelity == "none":
        raise InputError("--transcribe checks the scored audio.", "Leave out `--fidelity none`.")
    planner.check()
    reference, named = None, settings.checks.reference
    has_model = not all(variant.takes_text for variant in resolved)
    stock = [Choice(backend=b.name) for b in backends if b.reference and has_model]
    if named and named != NO_REFERENCE and any(variant.own_model for variant in resolved):
        cause = "An item with its own model or voice is judged on its own."
        raise InputError(cause, "Leave out --reference.")
    if settings.checks.fidelity != "none" and named != NO_REFERENCE and (named or stock):
        chosen = named or stock[0]
        (reference,) = variants.resolve_all([chosen], model, registry, threads)
        if HOSTS[reference.spec.runs_in].worker_is_client:
            raise InputError(
                f"`{reference.label}` cannot be the --reference: its model runs outside the "
                "worker, and could remember the sentences.",
                "List it first in --backends, and the others that take text are graded against it.",
            )

    spoken = settings.changed(language=settings.text.language or of_voices)
    text = choose_text(spoken, model, model_options, planner.default_corpus(), registry)
    name, as_read = text.name, text.corpus.without(text.reserved)
    corpus = planner.adapted(as_read)
    most = MOST_GENERATED if corpus.generate and planner.draws_by_seed else 0
    planner.size(len(corpus.sentences) + most, corpus.name)  # Refuses a corpus that is too small.

    settled = settings.changed(
        model_options=settled_options,
        sweeps=(),
        revisions=_settled_revisions(resolved),
        corpus=str(Path(name).absolute()) if corpus.is_private and name != STDIN else name,
        scenarios=planner.scenarios(),
        threads=threads,
        reference=named if named == NO_REFERENCE else named and reference and reference.choice,
    )
    chosen_all = [variant.choice for variant in (*resolved, reference) if variant]
    private = (*variants.private_values(chosen_all, registry), *hidden)
    instruments = choose_instruments(settings.checks, model, registry)
    instruments.require_language(text.language or text.written_in)
    return Setup(
        settings=settled,
        model=model,
        model_options=model_options,
        variants=resolved,
        optional=not settings.backends,
        reference=reference,
        corpus=corpus,
        as_read=as_read,
        reserved=text.reserved,
        language=text.language,
        private_values=tuple(filter(None, private)),
        instruments=instruments,
    )


def public_settings(settings: Settings, scrubber: Scrubber) -> Settings:
    """Return the settings as a record may show them."""
    return settings.changed(
        model_options={k: scrubber.option(k, v) for k, v in settings.model_options.items()},
        backends=tuple(variants.public_choice(choice, scrubber) for choice in settings.backends),
        corpus=settings.text.corpus and scrubber.option("corpus", settings.text.corpus),
        reference=settings.checks.reference
        and variants.public_choice(settings.checks.reference, scrubber),
        plugins=tuple(scrubber.option("plugin", file) for file in settings.plugins),
        transcribe=settings.checks.transcribe and public_model(settings.checks.transcribe),
        save_audio=settings.checks.save_audio
        and scrubber.option("save_audio", settings.checks.save_audio),
    )


def _at_revisions(
    listed: Sequence[Variant],
    settings: Settings,
    registry: Registry,
    threads: int,
    model: ModelSpec,
) -> list[Variant]:
    """Each listed backend becomes two variants, of which the old is the baseline."""
    audio_folder = settings.checks.save_audio
    variants.refuse_too_many(2 * len(listed))
    outputs = (Path(audio_folder).resolve(),) if audio_folder else ()
    repository, *others = {Repository.around(_folder(v, registry), outputs) for v in listed}
    if others:
        raise InputError("The backends' folders lie in several repositories.", "Run one at a time.")
    old, new = revisions = [_revision(repository, name) for name in settings.revisions]
    changed = old.differences(new)
    _refuse_missing_submodules(changed, revisions)
    sides = []
    for variant in listed:
        prefix = f"{variant.label} " if len(listed) > 1 else ""
        labels = [f"{prefix}{name}@{r.short}" for name, r in zip(SIDES, revisions, strict=True)]
        for name, revision, label in zip(SIDES, revisions, labels, strict=True):
            baseline = None if label == labels[0] else labels[0]
            side = Side(name, repository, revision, changed, baseline)
            resolved = variants.resolve(variant.choice, label, registry, threads, model, name)
            sides.append(replace(resolved, side=side))
    return sides


def _settled_revisions(resolved: Sequence[Variant]) -> tuple[str, ...]:
    """Name commits, which mean the same in every clone. Uncommitted changes have no name."""
    revisions = [variant.side.revision for variant in resolved[:2] if variant.side]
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
