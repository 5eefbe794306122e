"""The flags of a run. A new setting is a field in `_record/settings.py` and a row here.

From them come the command line, the Python keywords, the keys of `[run]` in bench.toml, what a
resumed run may not change, and the command that a comment prints.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress

from bench._corpus.layouts import LAYOUTS
from bench._plan.choices import format_choice
from bench._plan.flag import (
    BYTES,
    COUNT,
    INTEGER,
    MILLISECONDS,
    NAMES,
    PERCENT,
    RATE,
    SECONDS,
    SHARE,
    Flag,
    Notation,
    split,
)
from bench._record.settings import Settings
from bench.languages import tag


def _two_revisions(text: str) -> tuple[str, ...]:
    if len(revisions := split(text)) != 2 or not all(revisions):
        raise ValueError("give two revisions, as in `main,.`")
    return revisions


def _start_ms(text: str) -> float:
    return float(MILLISECONDS.parse(text) if text.endswith("ms") else 1000 * SECONDS.parse(text))


_CEILINGS: dict[str, tuple[Callable[[str], float], str]] = {
    "rtf": (RATE.parse, ""),
    "audible": (MILLISECONDS.parse, "ms"),
    "start": (_start_ms, "ms"),
    "memory": (BYTES.parse, "b"),
}
"""How each is read, and the unit that it is stored in."""


def _ceiling(text: str) -> tuple[str, float]:
    key, _, value = map(str.strip, text.partition("="))
    with suppress(KeyError, ValueError):
        if limit := _CEILINGS[key][0](value):
            return key, limit
    raise ValueError(f"`{text}` is not one of rtf=0.5, audible=300ms, start=5s and memory=1G")


def _spell_ceiling(ceiling: tuple[str, float]) -> str:
    key, limit = ceiling
    return f"{key}={limit:.15g}{_CEILINGS[key][1]}"


PLUGIN = Flag(
    "plugin", "FILE", "load hooks from this Python file", sets="plugins", repeats=True, is_path=True
)
MODEL = (
    PLUGIN,
    Flag("model", "NAME", "`bench list` shows them, and the default"),
    Flag(
        "weights", "PATH|random", "default: download the real ones", is_path=True, goes_with="model"
    ),
    Flag("voice", "NAME|FILE", "default: the built-in voice", is_path=True, goes_with="model"),
    Flag("model-option", "KEY=VALUE", "see `bench list`", repeats=True, goes_with="model"),
)
BACKENDS = Flag(
    "backends",
    "LIST",
    "[label=]backend[[key=value,...]]; the first is the baseline. "
    "Default: the model's usual ones that can run here",
    Notation(spell=lambda choices: ",".join(map(format_choice, choices))),
)
REVISIONS = Flag(
    "revisions",
    "OLD,NEW",
    "measure your code at two git revisions; `.` is the working tree",
    Notation(_two_revisions, ",".join),
)
SWEEP = Flag(
    "sweep",
    "KEY=A,B",
    "take each value of an option",
    sets="sweeps",
    repeats=True,
    goes_with="backends",
)
CONFIG = Flag("config", "FILE", "named variants and flags; default: ./bench.toml")
LAYOUT = (
    Flag(
        "corpus-format",
        "LAYOUT",
        f"{', '.join(LAYOUTS)}; default: told from the content",
        choices=LAYOUTS,
        goes_with="corpus",
    ),
    Flag(
        "text-column", "NAME|N", "a column or a JSON key; numbers count from 1", goes_with="corpus"
    ),
    Flag("encoding", "NAME", "such as cp1251 or gbk; default: detected", goes_with="corpus"),
    Flag(
        "language",
        "CODE",
        "such as es or en-gb; default: the voice's",
        Notation(tag),
        is_fixed=True,
    ),
)
CORPUS = (
    Flag(
        "corpus",
        "NAME|FILE",
        "a built-in set, a list, table, log or document of yours, or - for standard input",
        is_path=True,
    ),
    *LAYOUT,
)
SEED = Flag("seed", "N", "draw other sentences", INTEGER, is_fixed=True)
SIZE = (
    Flag("quick", None, "short sentences, and a deadline of four minutes"),
    Flag("sentences", "N", "new sentences in each round", COUNT, is_fixed=True),
    Flag("processes", "N", "rounds; each starts every backend afresh", COUNT, is_fixed=True),
    Flag(
        "budget",
        "TIME",
        "a deadline, such as 5m; the run stops sooner if its results are clear",
        SECONDS,
        "budget_s",
    ),
    Flag(
        "scenarios",
        "LIST",
        "of repeat, revisit, seen-shape and restart; cold and novel always run",
        NAMES,
    ),
    Flag(
        "shape-cache",
        "TIME",
        "also measure how many shapes each backend's cache holds, in this time each; alone: 2m",
        SECONDS,
        "shape_cache_s",
        bare="2m",
        is_fixed=True,
    ),
    SEED,
    Flag("replay", None, "keep a log's order and its repeats", is_fixed=True),
)
THREADS = Flag("threads", "N", "default: the usable physical cores", COUNT)
TIMEOUT = Flag(
    "timeout",
    "SECONDS",
    "for each step, such as a load or a request",
    SECONDS,
    "timeout_s",
    is_printed=False,
)
MEMORY_LIMIT = Flag(
    "memory-limit",
    "SIZE",
    "for each worker, such as 4G",
    BYTES,
    "memory_limit_bytes",
    is_printed=False,
)
WORKERS = (THREADS, TIMEOUT, MEMORY_LIMIT)
FIDELITY = Flag(
    "fidelity",
    None,
    "sentences to render a reference for; `none` scores nothing",
    choices=("few", "all", "none"),
    is_fixed=True,
)
DEFAULT_TRANSCRIBER = "default"
TRANSCRIBE = Flag(
    "transcribe",
    "MODEL",
    "after timing, check the words with Whisper, from the hub or a folder; alone: whisper-base",
    bare=DEFAULT_TRANSCRIBER,
    is_path=True,
)
MIN_EFFECT = Flag(
    "min-effect", "PERCENT", "the least that counts as faster or slower", PERCENT, is_fixed=True
)
METHOD = (
    *WORKERS,
    Flag("sequential", None, "alternate whole processes"),
    Flag("cache", None, "a process's disk caches at its start", choices=("empty", "keep", "user")),
    FIDELITY,
    Flag(
        "reference",
        "BACKEND",
        "what is scored against, or `none` if they are meant to differ; default: the model's own",
        Notation(spell=format_choice),
    ),
    TRANSCRIBE,
    MIN_EFFECT,
    Flag(
        "measures",
        "LIST",
        "plugins' further probes and scorers; see `bench list`",
        NAMES,
        is_fixed=True,
    ),
)
GATES = (
    Flag("fail-slower", "PERCENT", "exit 1 if a request is this much slower", PERCENT),
    Flag("fail-memory", "PERCENT", "exit 1 if a peak is this much higher", PERCENT),
)
FAIL_ABOVE = Flag(
    "fail-above",
    "KEY=VALUE",
    "exit 1 if any backend passes rtf=0.5, audible=300ms, start=5s or memory=1G",
    Notation(_ceiling, _spell_ceiling),
    repeats=True,
)
FAIL_CAPACITY = Flag(
    "fail-capacity", "PERCENT", "exit 1 if a load test serves this much fewer", PERCENT
)
OUTPUT = (
    Flag(
        "save-audio",
        "FOLDER",
        "keep the scored audio; default: beside the record",
        bare="",
        is_printed=False,
    ),
    Flag(
        "record-text",
        None,
        "record your sentences as text, not by hash",
        is_fixed=True,
        is_printed=False,
    ),
)

RUN_SECTIONS = {
    "what to run": (*MODEL, BACKENDS, REVISIONS, SWEEP, CONFIG, *CORPUS),
    "how much": SIZE,
    "method": METHOD,
    "gates; the first two hold each backend against its baseline": (*GATES, FAIL_ABOVE),
    "output": OUTPUT,
}
RUN = tuple(flag for section in RUN_SECTIONS.values() for flag in section)
TRAFFIC = (
    Flag(
        "repeat-rate",
        "SHARE",
        "of requests that repeat an earlier text, such as 0.3 or 30%",
        SHARE,
        default="0",
    ),
    Flag("requests", "N", "that one process serves in its life", COUNT, "life_requests"),
    Flag("max-memory", "SIZE", "on the host and on the GPU, such as 4G", BYTES, "max_memory_bytes"),
    MIN_EFFECT,
    Flag("allow-differs", None, "let audio that is graded `differs` win"),
    Flag("allow-same-words", None, "the same, but only if it keeps its words and any score"),
    Flag(
        "by",
        None,
        "what to minimise: a request's whole time, the wait for its first sound, or its pauses",
        choices=("time", "audible", "stall"),
    ),
)


def command_words(
    settings: Settings, command: str = "run", flags: Sequence[Flag] = RUN
) -> list[str]:
    """Return the command that plans a run with these settings."""
    words = ["bench", command]
    values, typed = settings.flat(), settings.as_typed
    for flag in flags:
        value = values.get(flag.field)
        is_needed = flag.is_printed and value != flag.usual and flag.field not in typed.implied
        if flag.field in typed.spellings:
            words += flag.words_for(typed.spellings[flag.field])
        elif is_needed or (flag.field in typed.overruled and value not in (None, ())):
            words += flag.words(value)
    for name, recorded in settings.model_options.items():
        value = "".join(typed.spellings.get(f"model_options.{name}", [recorded]))
        is_flag = name in ("weights", "voice") and not value.startswith("-")
        words += [f"--{name}", value] if is_flag else [f"--model-option={name}={value}"]
    return words
