"""Comments of simulated volunteers, for the board."""

import numpy as np
from msgspec.structs import replace

from bench import Device
from bench._digest.comment_data import encode_digest
from bench._digest.digest import Tally
from volunteers import Size, simulated_run


def posted_run(chance, kind="card", slowness=1.0, **changes):
    """`slow` takes twice the time of `fast`, whose RTF is 0.1 times the slowness."""
    costs = {"slow": 200 * slowness, "fast": 100 * slowness}
    run = simulated_run(chance, costs, Size(4, 6, noise=0.03), kind)

    def filled(variant):
        def more(novel):
            each = {"cold": Tally(1, 3000), "audible": novel}
            return {"novel": novel, "repeat": Tally(novel.n, novel.total_ms / 2)} | each

        own = {
            "rtf": costs[variant.label] / 1000,
            "rounds": tuple(more(r["novel"]) for r in variant.rounds),
        }
        own |= {"memory": {"host": 1 << 30}, "threads": 8, "versions": {"torch": "2.13"}}
        return replace(variant, **own | {"device": Device()} | changes)

    machine = replace(run.machine, cpu=kind)
    return replace(run, machine=machine, variants=tuple(map(filled, run.variants)))


def comments(runs):
    return {"comments": [{"body": encode_digest(run)} for run in runs]}


def crowd(count: int, kinds: int, seed: int = 0) -> dict[str, list[dict[str, str]]]:
    chance = np.random.default_rng(seed)
    slowness = (chance.lognormal(n % kinds / kinds, 0.05) for n in range(count))
    return comments(posted_run(chance, f"Chip {n % kinds}", s) for n, s in enumerate(slowness))
