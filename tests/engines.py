"""Makes a backend's engine in the test's own process, as a worker would."""

from pkgutil import resolve_name

import torch

from bench import EngineContext
from bench._plan.choices import parse_choices
from bench._plan.variants import resolve
from bench._registry import Registry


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
