"""Turns the values of flags into `Settings`, whether they were typed or passed as keywords."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from bench._api.errors import InputError
from bench._plan.config import named_choices, read_named_variants
from bench._plan.flags import RUN, Flag
from bench._record.file_names import default_audio_folder
from bench._record.header import Settings
from bench._registry import Registry
from bench._suggest import unknown

Values = Mapping[str, Any]
"""Parsed, by `Flag.field`. None stands for a flag that was left out."""


def read_keywords(keywords: Mapping[str, object]) -> Values:
    flags = {flag.keyword: flag for flag in RUN}
    if strangers := sorted(keywords.keys() - flags.keys()):
        raise unknown("keyword", strangers[0], flags)
    try:
        return {flags[name].field: _parsed(flags[name], v) for name, v in keywords.items()}
    except InputError as error:
        raise InputError(error.cause, "See `bench run --help`.") from None


def settings_from(values: Values, registry: Registry, record: Path = Path()) -> Settings:
    """`record` is where a run's will be written."""
    given = given_settings(values, registry, record)
    # The printed command spells out what --quick chose.
    found_again = ("model", "threads", *(() if given.get("quick") else ("corpus", "scenarios")))
    given["implied"] = tuple(name for name in found_again if name not in given)
    if "model" not in given:
        chosen = [*given.get("backends", ()), *filter(None, [given.get("reference")])]
        is_bare = "backends" in given and not given["model_options"]
        given["model"] = registry.default_model(choice.backend for choice in chosen if is_bare)
    return Settings(**given)


def given_settings(values: Values, registry: Registry, record: Path) -> dict[str, Any]:
    """Return only the fields of `Settings` that the flags set."""
    given = {name: v for name in Settings.__struct_fields__ if (v := values.get(name)) is not None}
    if config := Path(values["config"]) if values.get("config") else None:
        read_named_variants(config)  # A bad one is named even if no variant of it is used.
    if "backends" in given:
        given["backends"] = named_choices(given["backends"], config, registry)
    if "reference" in given:
        given["reference"], *others = named_choices(given["reference"], config, registry)
        if others:
            raise InputError("--reference names several backends.", "Name one.")
    if "sweeps" in given:
        given["sweeps"] = tuple(given["sweeps"])
    if "save_audio" in given:
        folder = given["save_audio"] or default_audio_folder(record)
        given["save_audio"] = str(Path(folder).absolute())
    return given | {"model_options": _model_options(values)}


def _model_options(values: Values) -> dict[str, str]:
    options = {}
    for item in values.get("model_option") or ():
        name, equals, value = item.partition("=")
        if not equals:
            raise InputError(f"Cannot read `--model-option {item}`.", "Write it as KEY=VALUE.")
        options[name] = value
    return options | {n: values[n] for n in ("weights", "voice") if values.get(n) is not None}


def _parsed(flag: Flag, value: object) -> Any:
    if value is None or value is False:
        return None
    if flag.is_switch != (value is True) and flag.bare is None:
        raise InputError(f"--{flag.name} takes {'no' if flag.is_switch else 'a'} value.")
    if value is True:
        return flag.is_switch or flag.bare
    items = list(map(str, value if isinstance(value, list | tuple) else [value]))
    if flag.choices and ",".join(items) not in flag.choices:
        raise InputError(f"--{flag.name} takes one of {', '.join(flag.choices)}.")
    try:
        return list(map(flag.parse, items)) if flag.repeats else flag.parse(",".join(items))
    except ValueError as error:
        raise InputError(f"--{flag.name}: {error}.") from None
