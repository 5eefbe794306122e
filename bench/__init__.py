"""Benchmarks text-to-speech inference.

The names in `_public.py`, with `bench.audio`, `bench.caches`, `bench.forms` and `bench.hooks`, are
the API for plugins; see docs/plugins.md. `bench.testing` checks a backend, and `bench.api` runs a
plan or loads a record.
"""

__version__ = "0.2.0"

# They are imported on first use, so that the command is ready for Ctrl-C as soon as it starts.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from bench._public import *  # noqa: F403
else:

    def __getattr__(name):
        from importlib import import_module

        if name.startswith("_") and name != "__all__":  # A private module, yet to be imported.
            raise AttributeError(f"module 'bench' has no attribute {name!r}")
        public = import_module("bench._public")
        globals().update({each: getattr(public, each) for each in (*public.__all__, "__all__")})
        if name not in globals():
            raise AttributeError(f"module 'bench' has no attribute {name!r}")
        return globals()[name]

    def __dir__():
        return sorted({*__getattr__("__all__"), *globals()})
