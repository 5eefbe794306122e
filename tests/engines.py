"""Makes a backend's engine in the test's own process, as a worker would."""

from pkgutil import resolve_name

import torch
from torch.fx.experimental.proxy_tensor import make_fx

from bench import EngineContext
from bench._plan.choices import parse_choices
from bench._plan.variants import resolve
from bench._registry import Registry
from bench_torch.replays import Recording


def engine_for(item, **changes):
    variant = resolve(parse_choices(item)[0], item, Registry.discover(), torch.get_num_threads())
    options = {**variant.options, **changes}
    return resolve_name(variant.spec.engine)(EngineContext(options, variant.threads))


def speak(engine, model_input, seed=0):
    engine.seed(seed)
    return torch.from_numpy(engine.synthesize(engine.stage(model_input)).values)


def error(got, wanted):
    assert got.shape == wanted.shape
    return float((got - wanted).norm() / wanted.norm())


class TracingCapture:
    """Like a graph, a trace keeps the tensors that it saw and none of the Python around them.

    Like graphs that share a pool, each replay spoils the outputs of all the others.
    """

    def __init__(self):
        self.pool = []

    def __call__(self, work):
        traced = make_fx(work)()
        outputs = [output.clone() for output in traced()]
        self.pool += outputs

        def replay():
            results = traced()
            for output in self.pool:
                output.fill_(-7)
            for output, result in zip(outputs, results, strict=True):
                output.copy_(result)

        return Recording(replay, outputs, held_bytes=1 << 20)
