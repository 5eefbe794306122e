"""From `--shape-cache` in a real run, through its comment, to a default."""

import itertools
import shlex

import pytest

from bench._plan.shape_probe import probe_requests

PLUGIN = """
import time
from collections import OrderedDict

from bench import BackendSpec, Engine, Evidence, Option, hookimpl


class Evicting(Engine):
    def load(self, form):
        self.form, self.shapes = form, OrderedDict()

    def stage(self, model_input):
        return self.form.render(model_input)

    def synthesize(self, request):
        is_new = self.shapes.pop(request.values.size, True)
        self.shapes[request.values.size] = False
        if len(self.shapes) > self.context.options["holds"]:
            self.shapes.popitem(last=False)
        time.sleep(0.04 if is_new else 0.001)
        return request

    def evidence(self):
        return Evidence(settings=dict(self.context.options))


@hookimpl
def bench_backends():
    holds = Option("holds", int, 16, "shapes")
    return [BackendSpec("evicting", "forgets", "tone", "evicting:Evicting", [holds])]
"""


def test_the_command_that_decide_prints_settles_a_cache_that_evicts(bench):
    bench.add_plugin("evicting", PLUGIN)
    backends = "flat=synthetic[ms=18],evicting"
    bench.tone(backends, "--processes 4 --sentences 3 --scenarios seen-shape --fidelity none")
    (group,) = bench.json("decide run.jsonl --requests 100000")["groups"]
    assert (group["default"], group["open_caches"][0]["backend"]) == (None, "evicting")

    words = shlex.split(group["command"])
    assert "--shape-cache" in words
    (bench.folder / "few.txt").write_text("".join(f"Line {n}.\n" for n in range(40)))
    smaller = "--corpus few.txt --processes 1 --sentences 2 --fidelity none"
    bench(f"{shlex.join(words[1:])} {smaller} --out next.jsonl")
    sizes = {
        name: b["shape_cache"] for name, b in bench.json("report next.jsonl")["backends"].items()
    }
    assert 12 <= sizes["evicting"]["at_least"] <= 16 <= sizes["evicting"]["at_most"] <= 21
    assert sizes["flat"]["at_least"] is None

    comment = bench("report next.jsonl --format markdown").stdout
    assert "`evicting`'s cache holds" in comment
    (bench.folder / "next.md").write_text(comment)
    assert (
        bench.json("decide run.jsonl next.md --requests 100000")["groups"][0]["default"] == "flat"
    )


@pytest.mark.parametrize("seconds", [0.5, 10, 100, 1000])
def test_the_probe_keeps_to_its_time_though_every_request_is_a_miss(seconds):
    made = []
    for request in probe_requests([str(n) for n in range(5000)], seconds, lambda: len(made)):
        made.append(request)
    assert 0.7 * seconds <= len(made) <= seconds + 1
    revisited = [int(request.sentence) for request in made if request.scenario == "probe-revisit"]
    assert all(later < earlier for earlier, later in itertools.pairwise(revisited))
    assert seconds < 10 or revisited[-1] == 0
