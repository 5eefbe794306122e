"""The `server` backend's engine, in the test's own process."""

from bench import EngineContext
from bench_server.engine import ServerEngine
from bench_server.plugin import bench_backends


def engine_for(**options):
    defaults = {option.name: option.default for option in bench_backends()[0].options}
    return ServerEngine(EngineContext(defaults | options, threads=1))


def loaded(server, **options):
    engine = engine_for(**{"url": server.url} | options)
    engine.load(None)
    return engine


def speak(engine, text="Hello."):
    return list(engine.synthesize(engine.stage(text)).chunks())


def ask(server, **options):
    return speak(loaded(server, **options))
