"""Spells flags so that another person with the same checkout can paste them."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from bench._api.options import Option
from bench._plan.choices import format_choice, parse_choices, parse_sweep
from bench._plan.config import USUAL_NAME, Config
from bench._plan.repository import is_committed, public_path, top_folder
from bench._plan.variants import declared_options, private_values, public_choice, without_side
from bench._record.privacy import Scrubber
from bench._record.settings import Choice, Settings
from bench._registry import Registry


def shared_spellings(
    typed: Mapping[str, Any], settings: Settings, config: Config, registry: Registry
) -> dict[str, tuple[str, ...]]:
    """Return `Settings.spellings`. `typed` has the flags' text, before names were looked up."""
    if not top_folder():
        return {}
    place = public_path(os.path.relpath(config.path))
    is_shared = place is not None and is_committed(config.path)
    names = config.variants if is_shared else {}
    found: dict[str, tuple[str, ...]] = {}
    if place and is_shared and place != USUAL_NAME:
        found["config"] = (place,)
    if settings.text.corpus and settings.text.corpus not in registry.corpora:
        found["corpus"] = tuple(filter(None, [public_path(settings.text.corpus)]))
    found["plugins"] = tuple(
        public_path(file) or Scrubber().option("plugin", file)
        for file in typed.get("plugins") or ()
    )
    declared = registry.model(settings.model).options
    found |= {
        f"model_options.{name}": (path,)
        for name, path in _public_paths(settings.model_options, declared).items()
    }
    for field, choices in (
        ("backends", settings.backends),
        ("reference", [settings.checks.reference]),
    ):
        pairs = zip(parse_choices(typed[field]), choices, strict=True) if typed.get(field) else ()
        items = [
            _item(item, meant, item.backend in names, registry) for item, meant in pairs if meant
        ]
        found[field] = (",".join(map(format_choice, items)),) if items else ()
    if settings.backends:  # They are spelled as they were before the sweeps multiplied them.
        found["sweeps"] = tuple(
            _sweep(text, settings.backends, registry) for text in settings.sweeps
        )
    return {field: texts for field, texts in found.items() if texts}


def _item(typed: Choice, meant: Choice, is_named: bool, registry: Registry) -> Choice:
    shown = typed if is_named else meant
    scrubber = Scrubber(options=private_values([meant], registry))
    scrubbed = public_choice(shown, scrubber)
    paths = _public_paths(shown.options, declared_options(registry.backend(meant.backend), None))
    return replace(scrubbed, options=scrubbed.options | paths)


def _sweep(text: str, backends: Sequence[Choice], registry: Registry) -> str:
    key, values = parse_sweep(text)

    def spelled(value: str) -> str:
        choices = (Choice(backend=each.backend, options={key: value}) for each in backends)
        spellings = {_item(choice, choice, False, registry).options[key] for choice in choices}
        return min(spellings, key=lambda spelling: spelling == value)  # Any backend may hide it.

    return f"{key}={','.join(map(spelled, values))}"


def _public_paths(options: Mapping[str, str], declared: Sequence[Option]) -> dict[str, str]:
    plain = {"env", *(option.name for option in declared if not option.may_be_path)}
    names = (name for name in options if without_side(name).partition(".")[0] not in plain)
    return {name: path for name in names if (path := public_path(options[name]))}
