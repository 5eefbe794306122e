"""Every hook that a plugin can implement.

A plugin is a module named by an entry point in the group `bench`. Each command imports it, so it
must be light: its hooks return descriptors, which name heavy code as "module:attribute" for a
worker to import.
"""

from collections.abc import Iterable

import pluggy

from bench._api.specs import BackendSpec, CorpusSpec, ModelSpec

hookimpl = pluggy.HookimplMarker("bench")
_hookspec = pluggy.HookspecMarker("bench")


@_hookspec
def bench_models() -> Iterable[ModelSpec]:
    """Return the models that `--model` can name."""
    return ()


@_hookspec
def bench_backends() -> Iterable[BackendSpec]:
    """Return the backends that `--backends` can name."""
    return ()


@_hookspec
def bench_corpora() -> Iterable[CorpusSpec]:
    """Return the sentence sets that `--corpus` can name."""
    return ()
