"""Times `bench.api.speaker` beside the benchmark, taking turns in one run.

python -m scripts.speaker_speed
"""

import tempfile
from pathlib import Path

from bench import api

BACKEND = "cpu[shapes=exact]"

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "own.py")
        program.write_text(f"from bench.api import speaker\n\nspeak = speaker({BACKEND!r})\n")
        report = api.run(
            Path(folder, "run.jsonl"),
            backends=[BACKEND, f"speaker=function[call={program}:speak]"],
            corpus="short",
            processes=4,
            sentences=4,
            scenarios="novel",
            fidelity="none",
        )
    print(report["finding"], *(c for c in report["comparisons"] if c["scenario"] == "novel"))
    print({label: row["novel"]["rtf"] for label, row in report["backends"].items()})
