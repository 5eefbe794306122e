"""A small GPT-SoVITS on an engine in the test's own process."""

from pkgutil import resolve_name

import torch

from bench import Cache, EngineContext, ModelContext, Sentence
from bench._plan.choices import parse_choices
from bench._plan.variants import resolve
from bench._registry import Registry
from bench_gpt_sovits.form import SemanticDecoder
from bench_gpt_sovits.model import GptSovits

TEXT = "The ferry leaves at nine, so we had better pack the night before."


def gpt_sovits(**options):
    spec = Registry.discover().model("gpt-sovits")
    usual = {option.name: option.default for option in spec.options}
    small = {} if "weights" in options else {"weights": "random", "size": "small"}
    return GptSovits(ModelContext(usual | small | options, Cache.default(), print))


def decoder_for(item, model=None, **changes):
    """Return the engine, its form and a request."""
    model, registry = model or gpt_sovits(), Registry.discover()
    spec, threads = registry.model("gpt-sovits"), torch.get_num_threads()
    variant = resolve(parse_choices(item)[0], item, registry, threads, spec)
    engine = resolve_name(variant.spec.engine)(EngineContext(variant.options | changes, threads))
    form = SemanticDecoder(model.provide(variant.spec.form, variant.options))
    engine.load(form)
    engine.seed(0)
    return engine, form, model.prepare(Sentence(TEXT)).input
