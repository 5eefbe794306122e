"""How often the finding of `bench run --quick` names a winner among equal, simulated backends.

PYTHONPATH=tests python -m scripts.simulate_runs [RUNS]
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial

from tests.equal_backends import FAST_MODEL, SLOW_MODEL, false_headlines

CONDITIONS = {
    "a steady machine": ("", "", False),
    "drifting load": ("", "", True),
    "drifting load, whole processes in turn": ("", "--sequential", True),
    "a single round of 8 sentences": ("", "--processes 1 --sentences 8", False),
    "one request in 20 takes 30 times as long": (",stall_rate=0.05", "", False),
}
BIASES = (0, 0.03, 0.08, 0.15)


def main(runs: int) -> None:
    print(f"| false winners in {runs} runs | {' | '.join(f'bias {b:.0%}' for b in BIASES)} |")
    print(f"| --- |{' --: |' * len(BIASES)}")
    rows = [(f"1.2 s a request, {name}", SLOW_MODEL, *rest) for name, rest in CONDITIONS.items()]
    rows.append(("0.1 s a request, a steady machine", FAST_MODEL, "", "--scenarios novel", False))
    with ProcessPoolExecutor() as pool:
        for name, model, more, flags, drifts in rows:
            rate_of = partial(false_headlines, runs=runs, flags=flags, drifts=drifts)
            rates = pool.map(rate_of, (f"{model},bias={bias}{more}" for bias in BIASES))
            print(f"| {name} | {' | '.join(f'{rate:.1%}' for rate in rates)} |", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 300)
