"""What is installed, and what this machine can run."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from bench import __version__
from bench._api.options import Option
from bench._api.specs import BackendSpec, ModelSpec, ProbeSpec, ScorerSpec
from bench._plan.variants import COMMON_OPTIONS, EXPORT_OPTIONS
from bench._record.header import Machine
from bench._registry import Registry
from bench._report.blocks import Block, Notes, Paragraph, Table
from bench._report.documents import provenance
from bench._report.text import MISSING, assignments, size
from bench._runner.prepare.checks import BackendCheck


def list_document(registry: Registry, checks: Mapping[str, BackendCheck]) -> list[Block]:
    models = registry.models.values()
    by_model = {b.name: b for model in models for b in registry.backends_for(model)}
    backends = (by_model | registry.backends).values()
    runs = [[b.name, "yes" if checks[b.name].device else "no", b.summary] for b in backends]
    pairs = [
        [b.name, *("yes" if b in registry.backends_for(m) else MISSING for m in models)]
        for b in backends
    ]
    owners: dict[tuple[Option, ...], list[str]] = {COMMON_OPTIONS: ["every backend"]}
    owners[EXPORT_OPTIONS] = ["every backend that exports"]
    specs: list[BackendSpec | ModelSpec] = [*backends, *models]
    for spec in specs:
        owners.setdefault(tuple(spec.options), []).append(spec.name)
    owners |= {tuple(m.variant_options): [f"any backend on {m.name}"] for m in models}
    usual = {"any": " (the default)", "text": " (the default for backends that take text)"}
    described = [[m.name, m.summary + usual.get(m.default_for or "", "")] for m in models]
    corpora = [[c.name, f"{len(c.sentences()):,}", c.summary] for c in registry.corpora.values()]
    plugged: list[ProbeSpec | ScorerSpec] = [*registry.probes.values(), *registry.scorers.values()]
    instruments = [
        [s.name, "yes" if s.default else "no", ", ".join(m.key for m in s.measures), s.summary]
        for s in plugged
    ]
    return [
        Table("Backends", ["backend", "runs here", "what it is"], runs),
        Table("Models", ["model", "what it is"], described),
        Table("Which backend runs which model", ["backend", *registry.models], pairs),
        Table("Corpora", ["corpus", "sentences", "what it is"], corpora, figures=range(1, 2)),
        Table(
            "Probes and scorers, for --measures",
            ["name", "by default", "measures", "what it is"],
            instruments,
        ),
        *(_options(names, options) for options, names in owners.items()),
        Notes(
            [
                f"Other options of `{b.name}` {b.further_options}."
                for b in backends
                if b.further_options
            ]
        ),
        Notes(
            [*registry.problems, "`bench doctor` says why a backend cannot run, and what to do."]
        ),
    ]


def doctor_document(
    registry: Registry,
    checks: Mapping[str, BackendCheck],
    machine: Machine,
    facts: Mapping[str, str],
    cache: Path,
) -> list[Block]:
    rows = {
        "system": f"{machine.system} {machine.architecture}",
        "CPU": f"{provenance.processor(machine)}, {machine.logical_cpus} logical",
        "CPU quota": f"{machine.cpu_quota:g} cores" if machine.cpu_quota else "none",
        "memory": size(machine.memory_bytes),
        **facts,
        "versions": provenance.versions(
            [{"bench": __version__}, *(check.versions for check in checks.values())]
        ),
        "variables": assignments(machine.environment) or "none of note",
        "cache": str(cache),
    }
    ready = ", ".join(name for name, check in checks.items() if check.device)
    advice = [f"pyperf advises: {advice}" for advice in machine.tuning_advice]
    return [
        Table("This machine", ["", ""], list(rows.items())),
        Paragraph(f"Ready: {ready or 'no backend'}.", is_lead=True),
        Notes([*_remedies(checks), *registry.problems]),
        Notes([*_overrides(registry, machine), *advice]),
    ]


def _options(owners: Sequence[str], options: Sequence[Option]) -> Table:
    rows = [
        [
            assignments({o.name: o.default}),
            o.help + (f" ({', '.join(o.choices)})" * bool(o.choices)),
        ]
        for o in options
    ]
    return Table(f"Options of {', '.join(owners)}", ["default", "what it does"], rows)


def _remedies(checks: Mapping[str, BackendCheck]) -> Iterator[str]:
    names: dict[str, list[str]] = {}
    for name, check in checks.items():
        if check.unavailable:
            names.setdefault(check.unavailable, []).append(name)
    return (f"{', '.join(group)}: {why}" for why, group in names.items())


def _overrides(registry: Registry, machine: Machine) -> Iterator[str]:
    for variable, value in machine.environment.items():
        backends = registry.backends.values()
        if names := [b.name for b in backends if b.environment.get(variable, value) != value]:
            yield f"{variable}={value} is overridden by {', '.join(names)}."
