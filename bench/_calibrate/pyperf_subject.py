"""A pyperf script that times the very call that `bench` times on the synthetic backend."""

import os
from pkgutil import resolve_name

import pyperf

from bench._api.engine import EngineContext
from bench._api.model import Artifact
from bench._plan.variants import resolve
from bench._record.header import Choice
from bench._registry import Registry

MS_VARIABLE = "BENCH_CALIBRATE_MS"


def main() -> None:
    runner, registry = pyperf.Runner(), Registry.discover()
    choice = Choice(backend="synthetic", options={"busy": "true", "ms": os.environ[MS_VARIABLE]})
    variant = resolve(choice, "subject", registry, threads=1)
    engine = resolve_name(variant.spec.engine)(EngineContext(variant.options, threads=1))
    engine.load(resolve_name(registry.model("tone").forms[variant.spec.form])(Artifact()))
    runner.bench_func("request", engine.synthesize, engine.stage({"seed": 0, "samples": 6000}))


if __name__ == "__main__":
    main()
