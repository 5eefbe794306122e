"""Checks the settings and resolves their names. Nothing here is slow or starts a process."""

from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from bench._api.errors import InputError
from bench._api.options import Options
from bench._api.specs import ModelSpec
from bench._corpus.corpus import Corpus, load_corpus
from bench._plan import variants
from bench._plan.size import asked_size, fit_corpus
from bench._plan.variants import Variant
from bench._probes.limits import common_threads
from bench._record.header import SCENARIOS, Choice, Settings
from bench._record.privacy import Scrubber
from bench._registry import Registry
from bench._suggest import unknown

_QUICK_SCENARIOS = ("novel", "repeat", "revisit")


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
    reserved: Corpus


def set_up(settings: Settings, registry: Registry) -> Setup:
    model = registry.model(settings.model)
    model_options = variants.parse_options(model.options, settings.model_options, model.name)
    threads = settings.threads or common_threads()
    backends = registry.backends_for(model)
    defaults = (b for b in backends if b.default and (b.quick or not settings.quick))
    choices = settings.backends or [Choice(backend=backend.name) for backend in defaults]
    if not choices:
        raise InputError(f"No backend runs {model.name} by default.", "Name one with --backends.")
    choices = variants.expand_sweeps(choices, settings.sweeps, registry)
    resolved = variants.resolve_all(choices, model, registry, threads)

    if settings.save_audio and settings.fidelity == "none":
        raise InputError("--save-audio keeps the scored audio.", "Leave out `--fidelity none`.")
    reference = None
    stock = [Choice(backend=b.name) for b in backends if b.reference]
    if settings.fidelity != "none" and (settings.reference or stock):
        chosen = settings.reference or stock[0]
        (reference,) = variants.resolve_all([chosen], model, registry, threads)

    name = settings.corpus or (model.quick_corpus if settings.quick else model.corpus)
    reserved = load_corpus("reserved", registry)
    corpus = load_corpus(name, registry).without(reserved)
    fit_corpus(settings, len(corpus.sentences), corpus.name, asked_size(settings))

    settled = replace(
        settings,
        model_options=settings.model_options
        | variants.absolute_paths(model.options, settings.model_options),
        sweeps=(),
        corpus=str(Path(name).absolute()) if corpus.is_private else name,
        scenarios=_scenarios(settings),
        threads=threads,
        reference=reference.choice if reference and settings.reference else None,
    )
    return Setup(
        settled, model, model_options, resolved, not settings.backends, reference, corpus, reserved
    )


def public_settings(settings: Settings, scrubber: Scrubber) -> Settings:
    """Return the settings as a record may show them."""
    return replace(
        settings,
        model_options={k: scrubber.option(k, v) for k, v in settings.model_options.items()},
        backends=tuple(variants.public_choice(choice, scrubber) for choice in settings.backends),
        corpus=settings.corpus and scrubber.option("corpus", settings.corpus),
        reference=settings.reference and variants.public_choice(settings.reference, scrubber),
        save_audio=settings.save_audio and scrubber.option("save_audio", settings.save_audio),
    )


def _scenarios(settings: Settings) -> tuple[str, ...]:
    asked = settings.scenarios or (_QUICK_SCENARIOS if settings.quick else SCENARIOS)
    for name in set(asked) - {"cold", *SCENARIOS}:
        raise unknown("scenario", name, ("cold", *SCENARIOS))
    # Every scenario builds on novel, and seen shapes are priced against revisits.
    needed = ("novel", "revisit") if "seen-shape" in asked else ("novel",)
    return tuple(name for name in SCENARIOS if name in (*asked, *needed))
