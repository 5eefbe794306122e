"""How nearly `bench converse` finds planted onsets, pauses and waits. Its figures are synthetic.

PYTHONPATH=tests python -m scripts.planted_conversation
"""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from bench import api
from tests import talking

_THINGS = ("boats", "trains", "letters", "guests", "horses", "lamps")
_COST_MS, _SENTENCE_MS = 300, 200
_SEED = 10
"""With it, no reply has a pause in its text."""
_FUNCTIONS = {
    "fed": f"fed,feed=true,ms={_COST_MS},word_s={_SENTENCE_MS / 4000}",
    "async": f"fed_async,feed=true,ms={_COST_MS}",
    "blocking": f"blocking,ms={_COST_MS}",
    "generator": f"streaming,ms={_COST_MS},closing_ms=150",
}
_PLANTED = {
    "fed": (2 * (_COST_MS - _SENTENCE_MS), 0),
    "async": (0, 0),
    "blocking": (0, _COST_MS),
    "generator": (0, 150),
    "stops": (0, 0),
    "goes-on": (0, 2 * _COST_MS),
}
"""The pauses in a reply of three sentences, and the extra wait after an interruption."""


def main() -> None:
    with (
        TemporaryDirectory() as name,
        talking.websocket(talking.Voice(_COST_MS)) as stops,
        talking.websocket(talking.Voice(_COST_MS, stops=False)) as goes_on,
    ):
        text, record = Path(name, "text.txt"), Path(name, "run.jsonl")
        long = (f"The {t} are here. All {t} came late. Six {t} may stay." for t in _THINGS)
        text.write_text("\n".join([*long, *(f"Count the {thing}." for thing in _THINGS)]))
        items = [f"{k}=function[call={talking.__file__}:{v}]" for k, v in _FUNCTIONS.items()]
        items += [f"stops=server[url={stops}]", f"goes-on=server[url={goes_on}]"]
        flags = f"--corpus {text} --corpus-format lines --processes 1 --sentences 3 --seed {_SEED}"
        command = [sys.executable, "-m", "bench", "converse", "--backends", ",".join(items)]
        command += [*flags.split(), "--reference", "none", "--out", str(record)]
        subprocess.run(command, capture_output=True, check=True)
        backends = api.load(record)["backends"]
    print(
        "| error in ms | onset | pauses | wait after an interruption |\n| --- | --: | --: | --: |"
    )
    for label, (pauses_ms, wait_ms) in _PLANTED.items():
        talk = backends[label]["conversation"]
        errors = (
            talk["audible_ms"] - talk["text_wait_ms"] - _COST_MS,
            talk["stall_ms"] - pauses_ms,
            talk["reply_after_interruption_ms"] - talk["reply_ms"] - wait_ms,
        )
        print(f"| {label} | {' | '.join(f'{error:+.1f}' for error in errors)} |")


if __name__ == "__main__":
    main()
