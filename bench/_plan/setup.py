"""Checks the settings and resolves their names. Nothing here is slow or starts a process."""

import dataclasses
from dataclasses import dataclass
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
from bench._plan.revisions import at_revisions, settled_revisions
from bench._plan.variants import Variant
from bench._probes.limits import common_threads
from bench._record.privacy import Scrubber
from bench._record.settings import Choice, Settings
from bench._registry import Registry
from bench._workloads.standard.plan import Planner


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

    def reseeded(self, seed: int) -> "Setup":
        other = dataclasses.replace(self, settings=self.settings.changed(seed=seed))
        return dataclasses.replace(other, corpus=other.planner.adapted(self.as_read))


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
    resolved = variants.resolve_all(choices, model, registry, threads)

    if settings.revisions:
        resolved = at_revisions(
            resolved,
            settings.revisions,
            registry,
            lambda choice, label, side: variants.resolve(
                choice, label, registry, threads, model, side
            ),
            settings.checks.save_audio,
        )

    if settings.checks.save_audio and settings.checks.fidelity == "none":
        raise InputError("--save-audio keeps the scored audio.", "Leave out `--fidelity none`.")
    if settings.checks.transcribe and settings.checks.fidelity == "none":
        raise InputError("--transcribe checks the scored audio.", "Leave out `--fidelity none`.")
    reference = None
    all_take_text = all(variant.takes_text for variant in resolved)
    stock = [Choice(backend=b.name) for b in backends if b.reference and not all_take_text]
    if settings.checks.fidelity != "none" and (settings.checks.reference or stock):
        chosen = settings.checks.reference or stock[0]
        (reference,) = variants.resolve_all([chosen], model, registry, threads)
        if HOSTS[reference.spec.runs_in].worker_is_client:
            raise InputError(
                f"`{reference.label}` cannot be the --reference: its model runs outside the "
                "worker, and could remember the sentences.",
                "List it first in --backends, and the others that take text are graded against it.",
            )

    text = choose_text(settings, model, model_options, planner.default_corpus(), registry)
    name, as_read = text.name, text.corpus.without(text.reserved)
    corpus = planner.adapted(as_read)
    planner.size(len(corpus.sentences), corpus.name)  # Refuses a corpus that is too small.

    settled = settings.changed(
        model_options=settings.model_options
        | variants.absolute_paths(model.options, settings.model_options),
        sweeps=(),
        revisions=settled_revisions(resolved),
        corpus=str(Path(name).absolute()) if corpus.is_private and name != STDIN else name,
        scenarios=planner.scenarios(),
        threads=threads,
        reference=reference.choice if reference and settings.checks.reference else None,
    )
    chosen_all = [variant.choice for variant in (*resolved, reference) if variant]
    private = (
        *variants.private_values(chosen_all, registry),
        *(settled.model_options.get(option.name, "") for option in model.options if option.private),
    )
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
        instruments=choose_instruments(settings.checks, model, registry),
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
