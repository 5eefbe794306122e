"""Shows what share of a run goes to the default scoring.

    python -m scripts.scoring_cost [FLAG...]

The flags are those of `bench run`. A reference that is cached costs nothing, so change --seed.
"""

import sys
import tempfile
import time
from pathlib import Path
from typing import Any
from unittest.mock import patch

from bench._cli.main import main
from bench._record.record import read_record
from bench._runner.measure.scoring import Scoring

if __name__ == "__main__":
    spent: list[float] = []
    score = Scoring.score

    def timed(*arguments: Any) -> None:
        start = time.perf_counter()
        score(*arguments)
        spent.append(time.perf_counter() - start)

    with tempfile.TemporaryDirectory() as folder, patch.object(Scoring, "score", timed):
        out, began = Path(folder) / "run.jsonl", time.perf_counter()
        main(["run", *sys.argv[1:], "--out", str(out)])
        total = time.perf_counter() - began
        reference = read_record(out).header.preparation_ms["reference"] / 1000
    rest = total - reference - sum(spent)
    print(f"To {rest:.0f} s, scoring added {sum(spent) / rest:.1%}", end=" ")
    print(f"and rendering the reference {reference / rest:.1%}.")
