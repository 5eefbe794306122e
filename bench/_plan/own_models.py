"""Items of `--backends` that name a built-in model or voice of their own, and so take text."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from bench._api.errors import InputError
from bench._api.options import Option, Options
from bench._api.specs import BackendSpec, ModelSpec
from bench._record.settings import NO_REFERENCE, Choice, Settings
from bench._registry import Registry
from bench.forms import TEXT
from bench.languages import primary

MODEL = Option("model", str, None, "a built-in model for this item alone", executes=False)


@dataclass(frozen=True)
class OwnModel:
    spec: ModelSpec
    options: Options
    language: str | None


def model_of(choice: Choice, usual: ModelSpec, registry: Registry) -> ModelSpec:
    spec = registry.backend(choice.backend)
    is_named = MODEL.name in choice.options and _is_free(MODEL, spec)
    return registry.model(choice.options[MODEL.name]) if is_named else usual


def choosing_options(spec: BackendSpec, model: ModelSpec) -> list[Option]:
    """Return those by which an item chooses its model and its voice."""
    voices = () if model.is_sampled else model.options
    return [option for option in (MODEL, *voices) if _is_free(option, spec)]


def all_take_text(
    choices: Sequence[Choice], settings: Settings, usual: ModelSpec, registry: Registry
) -> bool:
    """Where engines stand side by side, text processing is on every row's clock or on none."""
    specs = [registry.backend(choice.backend) for choice in choices]
    is_mixed = settings.checks.reference == NO_REFERENCE and any(s.form == TEXT for s in specs)
    is_mixed |= settings.workload.sends_text and any(spec.form != TEXT for spec in specs)
    return is_mixed or any(
        option.name in choice.options
        for choice, spec in zip(choices, specs, strict=True)
        for option in choosing_options(spec, usual)
    )


def shared_language(models: Mapping[str, OwnModel]) -> str | None:
    """`models` is by label."""
    spoken = {primary(own.language): label for label, own in models.items() if own.language}
    if len(spoken) > 1:
        told = " and ".join(f"`{label}` speaks `{language}`" for language, label in spoken.items())
        raise InputError(f"{told}.", "Give all of them voices for one --language.")
    return next(iter(spoken), None)


def _is_free(option: Option, spec: BackendSpec) -> bool:
    return spec.form != TEXT and all(own.name != option.name for own in spec.options)
