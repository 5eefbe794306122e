"""Every hook that a plugin can implement.

A plugin is a module named by an entry point in the group `bench`. Each command imports it, so it
must be light: its hooks return descriptors, which name heavy code as "module:attribute" for a
worker to import.
"""

from collections.abc import Iterable

import pluggy

from bench._api.specs import (
    BackendSpec,
    Candidate,
    CorpusSpec,
    FormSpec,
    ModelSpec,
    ProbeSpec,
    ScorerSpec,
)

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
def bench_candidates(model: ModelSpec, threads: int) -> Iterable[Candidate]:
    """Return variants that `bench tune` should try, beside the default backends."""
    return ()


@_hookspec
def bench_corpora() -> Iterable[CorpusSpec]:
    """Return the sentence sets that `--corpus` can name."""
    return ()


@_hookspec
def bench_forms() -> Iterable[FormSpec]:
    """Return forms of the plugin's own. Only one that has options needs declaring."""
    return ()


@_hookspec
def bench_probes() -> Iterable[ProbeSpec]:
    """Return probes, which take a reading around each request."""
    return ()


@_hookspec
def bench_scorers() -> Iterable[ScorerSpec]:
    """Return scorers, which judge outputs given their text."""
    return ()
