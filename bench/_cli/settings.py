"""Turns parsed flags into `Settings`. A flag's `dest` is the field that it sets."""

import argparse
from pathlib import Path
from typing import Any

from bench._api.errors import InputError
from bench._cli.model_flags import model_options
from bench._plan.config import named_choices, read_named_variants
from bench._plan.setup import default_model
from bench._record.file_names import default_audio_folder
from bench._record.header import Choice, Settings
from bench._registry import Registry


def settings_from(arguments: argparse.Namespace, registry: Registry) -> Settings:
    """For a command that saves no audio and resumes nothing."""
    return Settings(**given_settings(arguments, registry, Path()))


def given_settings(
    arguments: argparse.Namespace, registry: Registry, record: Path
) -> dict[str, Any]:
    """Return the fields of `Settings` that the command line sets."""
    if config := getattr(arguments, "config", None):
        read_named_variants(config)  # A bad one is named even if no variant of it is used.

    def choices(text: str) -> tuple[Choice, ...]:
        return named_choices(text, config, registry)

    def one_choice(text: str) -> Choice:
        if len(found := choices(text)) > 1:
            raise InputError("--reference names several backends.", "Name one.")
        return found[0]

    converters: dict[str, Any] = {
        "backends": choices,
        "reference": one_choice,
        "sweeps": tuple,
        "scenarios": lambda text: tuple(name.strip() for name in text.split(",")),
        "save_audio": lambda name: str(Path(name or default_audio_folder(record)).absolute()),
    }
    given = {
        name: converters[name](value) if name in converters else value
        for name in Settings.__struct_fields__
        if (value := getattr(arguments, name, None)) is not None
    }
    given["model_options"] = model_options(arguments)
    if not getattr(arguments, "resume", None):
        given.setdefault("model", default_model(given, registry))
    return given
