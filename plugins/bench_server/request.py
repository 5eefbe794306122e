"""What is sent to a server."""

import json
import os
import re
from typing import Any

from bench import InputError, Options

Fields = dict[str, Any]

DEFAULT_MODEL, DEFAULT_VOICE = "tts-1", "alloy"


def bodies(options: Options) -> list[Fields]:
    """Return the ways to ask, best first, each without its `input`. No one way suits all servers.

    vllm-omni and sglang-omni need both fields, and may stream only PCM. OpenAI's API has only
    `stream_format`, and a strict server refuses a field that it does not know. A server that
    lacks the default voice is left to use the one that it was set up with.
    """
    plain = {"model": options["model"], "response_format": options["format"]}
    voices = [{"voice": options["voice"]}, *[{}] * (options["voice"] == DEFAULT_VOICE)]
    both = {"stream": True, "stream_format": "audio"}
    as_pcm = [both | {"response_format": "pcm"}] if options["format"] == "wav" else []
    streamed: list[Fields] = [both, *as_pcm, {"stream_format": "audio"}, {"stream": True}]
    ways: list[Fields] = [*streamed, {}] if options["stream"] else [{"stream": False}, {}]
    further = further_fields(options)
    every = [plain | voice | way | further for voice in voices for way in ways]
    return [body for place, body in enumerate(every) if body not in every[:place]]


def further_fields(options: Options) -> Fields:
    """`body.a.b=1` gives {"a": {"b": 1}}."""
    fields: Fields = {}
    for name, text in typed(options, "body.").items():
        *parents, last = name.split(".")
        table = fields
        for parent in parents:
            table = table.setdefault(parent, {})
            if not isinstance(table, dict):
                raise InputError(f"`{parent}` is given both a value and fields.", "Remove one.")
        table[last] = _json_or_text(text)
    if taken := fields.keys() & {"input", "text"}:
        raise InputError(f"`body.{min(taken)}` would replace every sentence.", "Use `--corpus`.")
    return fields


def headers(options: Options) -> dict[str, str]:
    found = {"Content-Type": "application/json", "Connection": "close"}
    if key := api_key(options):
        found["Authorization"] = f"Bearer {key}"
    for name, value in typed(options, "header.").items():
        if not re.fullmatch(r"[ -~]+", name + value):
            raise InputError(f"`header.{name}` holds characters outside ASCII.", "Correct it.")
        found = {known: text for known, text in found.items() if known.lower() != name.lower()}
        found[name] = value
    return found


def typed(options: Options, prefix: str) -> dict[str, str]:
    given = ((name, value) for name, value in options.items() if value is not None)
    return {name.removeprefix(prefix): value for name, value in given if name.startswith(prefix)}


def api_key(options: Options) -> str:
    name = options["key_env"]
    if not re.fullmatch(r"[A-Z0-9_]+_(?:KEY|TOKEN)", name):
        raise InputError(
            "`key_env` takes the name of a variable, ending in _KEY or _TOKEN.",
            "The value of such a one is kept out of logs.",
        )
    key = os.environ.get(name, "").strip()
    if not re.fullmatch(r"[!-~]*", key):
        raise InputError(f"{name} holds spaces or characters outside ASCII.", "Correct it.")
    return key


def _json_or_text(text: str) -> Any:
    try:
        return json.loads(text, parse_constant=str)
    except ValueError:
        return text
