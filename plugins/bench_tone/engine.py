"""The `synthetic` backend."""

import os
import random
import sys
import threading
import time
from typing import Any

import numpy as np

from bench import Engine, Evidence, Output
from bench_tone import costs

_STALL_FACTOR = 30


class SyntheticEngine(Engine):
    def load(self, form: Any) -> None:
        self._form = form
        self._shapes: set[int] = set()
        self._first_of_shape: dict[int, Output] = {}
        self._texts: set[int] = set()
        self._requests = 0
        self._stall_phase = random.randrange(self.context.options["stall_every"] or 1)
        self._leaked: list[bytes] = []
        self._cache: dict[int, bytes] = {}
        if self.context.options["idle_spin"]:
            threading.Thread(target=costs.spin_forever, daemon=True).start()

    def stage(self, model_input: Any) -> Output:
        # Rendered off the clock, so that a request costs what was planted and nothing more.
        tone = self._form.render(model_input)
        if self.context.options["wrong"]:
            tone = self._from_a_bad_cache(tone, model_input["seed"])
        return Output(tone.values * self.context.options["gain"], tone.rate)

    def synthesize(self, request: Output) -> Output:
        start, options = time.perf_counter(), self.context.options
        if options["fail"] and self._requests >= options["fail_after"]:
            _fail(options["fail"])
        self._requests += 1
        ms = options["ms"] + (request.values.size not in self._shapes) * options["shape_ms"]
        self._shapes.add(request.values.size)
        if options["stall_every"] and self._requests % options["stall_every"] == self._stall_phase:
            ms *= _STALL_FACTOR
        self._keep_memory(request.values.size)
        if options["spike_mb"]:
            costs.spike(options["spike_mb"])
        if options["busy"]:
            costs.work(ms)
        else:
            costs.wait_until(start + ms / 1000)
        return request

    def evidence(self) -> Evidence:
        return Evidence(settings=dict(self.context.options), details={"requests": self._requests})

    def _from_a_bad_cache(self, tone: Output, text: int) -> Output:
        if self.context.options["wrong"] == "shape":
            return self._first_of_shape.setdefault(tone.values.size, tone)
        if text not in self._texts:
            self._texts.add(text)
            return tone
        noise = np.random.default_rng(text).normal(0, 0.1, tone.values.size)
        return Output(noise.astype(np.float32), tone.rate)

    def _keep_memory(self, shape: int) -> None:
        options = self.context.options
        if options["leak_kb"] and self._requests % (options["leak_every"] or 1) == 0:
            self._leaked.append(costs.resident(options["leak_kb"]))
        if options["cache_kb"] and shape not in self._cache:
            if len(self._cache) == options["cache_shapes"]:
                del self._cache[next(iter(self._cache))]
            self._cache[shape] = costs.resident(options["cache_kb"])


def _fail(how: str) -> None:
    print(f"synthetic: planted {how}", file=sys.stderr)  # noqa: T201
    while how == "flood":
        sys.stdout.write("planted flood\n" * 1000)
    if how == "hang":
        threading.Event().wait()
    os._exit(70)
