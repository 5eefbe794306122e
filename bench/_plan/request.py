"""Turns the values of flags into `Settings`: typed, passed as keywords, or from bench.toml."""

import os
import shlex
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from bench._api.errors import InputError
from bench._api.options import Option
from bench._plan.choices import format_choice, parse_choices, parse_sweep
from bench._plan.config import USUAL_NAME, Config, located
from bench._plan.flag import Flag
from bench._plan.flags import RUN
from bench._plan.repository import is_committed, public_path, top_folder
from bench._plan.variants import declared_options, private_values, public_choice, without_side
from bench._record.file_names import default_audio_folder
from bench._record.privacy import Scrubber
from bench._record.settings import NO_REFERENCE, Choice, Settings
from bench._registry import Registry
from bench._suggest import unknown

Values = Mapping[str, Any]
"""Parsed, by `Flag.field`. None stands for a flag that was left out."""

_BY_KEYWORD = {flag.keyword: flag for flag in RUN}


def read_keywords(keywords: Mapping[str, object]) -> Values:
    if strange := keywords.keys() - _BY_KEYWORD.keys():
        raise unknown("keyword", min(strange), _BY_KEYWORD)
    try:
        return {_BY_KEYWORD[k].field: _parsed(_BY_KEYWORD[k], v) for k, v in keywords.items()}
    except InputError as error:
        raise InputError(error.cause, "See `bench run --help`.") from None


def with_run_table(values: Values, is_resuming: bool, say: Callable[[str], object]) -> Values:
    """Fill in what was left out from `[run]`. A resumed run reads it only if `--config` asks."""
    is_read = values.get("config") or not is_resuming
    config = Config.read(values.get("config")) if is_read else Config(Path(), {}, {})
    offered = _run_table(config)
    # A switch that is off counts as left out, unless it has the file's to overrule.
    given = {f: v for f, v in values.items() if v is not None and (v is not False or f in offered)}
    overruled = {field for field, value in given.items() if offered.get(field) != value}
    taken = {
        flag: offered[flag.field]
        for flag in RUN
        if offered.get(flag.field) is not None
        and flag.field not in given
        and flag.goes_with not in overruled
    }
    if taken:
        words = (word for flag, value in taken.items() for word in _as_typed(flag, value))
        say(f"From {config.path}: {shlex.join(words)}")
    merged = given | {flag.field: value for flag, value in taken.items()}
    stated = (overruled & offered.keys()) - {"save_audio"}
    return merged | {"overruled": tuple(sorted(stated))}


def settings_from(values: Values, registry: Registry, record: Path = Path()) -> Settings:
    """`record` is where a run's will be written."""
    given = given_settings(values, registry, record)
    found_again = ("model", "threads", "corpus", "scenarios")
    given["implied"] = tuple(name for name in found_again if name not in given)
    given["seed_is_open"] = "seed" not in given
    sizes = ("quick", "budget_s", "processes", "sentences", "shape_cache_s", "replay")
    given["until_gate_tells"] = "fail_slower" in given and not any(map(given.get, sizes))
    if "model" not in given:
        chosen = [*given.get("backends", ()), given.get("reference", NO_REFERENCE)]
        chosen = [choice for choice in chosen if choice != NO_REFERENCE]
        is_bare = "backends" in given and not given["model_options"]
        given["model"] = registry.default_model(choice.backend for choice in chosen if is_bare)
    return Settings.of(**given)


def run_settings(values: Values, registry: Registry, record: Path) -> Settings:
    """For a run whose record may be posted, and its command pasted by others."""
    settings, config = settings_from(values, registry, record), Config.read(values.get("config"))
    return settings.changed(spellings=_shared_spellings(values, settings, config, registry))


def given_settings(values: Values, registry: Registry, record: Path) -> dict[str, Any]:
    """Return only the settings that the flags set, by their flat keys."""
    given = {name: v for name in Settings().flat() if (v := values.get(name)) is not None}
    # A bad file is named even if no variant of it is used.
    if values.get("config") or given.keys() & {"backends", "reference"}:
        config = Config.read(values.get("config"))
    if "backends" in given:
        given["backends"] = config.choices(given["backends"], registry)
    if "reference" in given:
        is_none = given["reference"] == NO_REFERENCE.backend
        named = [NO_REFERENCE] if is_none else config.choices(given["reference"], registry)
        given["reference"], *others = named
        if others:
            raise InputError("--reference names several backends.", "Name one.")
    given |= {key: tuple(given[key]) for key in ("sweeps", "fail_above") if key in given}
    if "plugins" in given:
        given["plugins"] = tuple(str(Path(file).absolute()) for file in given["plugins"])
    if "save_audio" in given:
        folder = given["save_audio"] or default_audio_folder(record)
        given["save_audio"] = str(Path(folder).absolute())
    return given | {"model_options": _model_options(values)}


def _run_table(config: Config) -> dict[str, Any]:
    where, known = f"{config.path.name}: run", _BY_KEYWORD.keys() - {"config"}
    if strange := config.run.keys() - known:
        raise unknown(f"key in {where} called", min(strange), known)
    values = {}
    for key, value in config.run.items():
        flag = _BY_KEYWORD[key]
        try:
            parsed = _parsed(flag, value)
        except InputError as error:
            raise InputError(f"{where}.{key}: {error.cause}", "See `bench run --help`.") from None
        if flag.is_path and parsed:
            find = partial(located, folder=config.path.parent)
            parsed = list(map(find, parsed)) if flag.repeats else find(parsed)
        values[flag.field] = parsed
    return values


def _as_typed(flag: Flag, value: Any) -> list[str]:
    return flag.words_for([value]) if isinstance(value, str) else flag.words(value)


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
        return value if flag.is_switch else None
    if isinstance(value, dict) and flag.repeats:
        value = [
            f"{k}={','.join(map(str, v)) if isinstance(v, list) else v}" for k, v in value.items()
        ]
    if isinstance(value, dict):
        raise InputError(f"--{flag.name} takes no table.")
    if flag.is_switch != (value is True) and flag.bare is None:
        raise InputError(f"--{flag.name} takes {'no' if flag.is_switch else 'a'} value.")
    if value is True:
        return flag.is_switch or flag.bare
    items = list(map(str, value if isinstance(value, list | tuple) else [value]))
    if flag.choices and ",".join(items) not in flag.choices:
        raise InputError(f"--{flag.name} takes one of {', '.join(flag.choices)}.")
    try:
        parse = flag.notation.parse
        return list(map(parse, items)) if flag.repeats else parse(",".join(items))
    except ValueError as error:
        raise InputError(f"--{flag.name}: {error}.") from None


def _shared_spellings(
    typed: Values, settings: Settings, config: Config, registry: Registry
) -> dict[str, tuple[str, ...]]:
    """Spell flags so that another person with the same checkout can paste them.

    `typed` has the flags' text, before names were looked up.
    """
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
        ("reference", [settings.checks.reference_backend]),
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
