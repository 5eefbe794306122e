"""Finds plugins. An installed one that is broken becomes a line of text, not a crash."""

import os
import re
import sys
from collections.abc import Iterable
from contextlib import redirect_stdout
from dataclasses import dataclass, field, replace
from importlib.machinery import ModuleSpec
from importlib.metadata import EntryPoint, entry_points
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from pathlib import Path
from traceback import extract_tb
from typing import Any

import pluggy

from bench import hooks
from bench._api.errors import InputError
from bench._api.specs import (
    BackendSpec,
    Candidate,
    CorpusSpec,
    FormSpec,
    ModelSpec,
    ProbeSpec,
    ScorerSpec,
)
from bench._suggest import unknown
from bench.forms import ONNX_FILE, ONNX_FILE_OPTIONS, TEXT

FILE_PLUGINS: set[str] = set()
"""The modules that `--plugin` has loaded into this process, which workers must borrow."""


@dataclass
class Registry:
    models: dict[str, ModelSpec] = field(default_factory=dict)
    backends: dict[str, BackendSpec] = field(default_factory=dict)
    corpora: dict[str, CorpusSpec] = field(default_factory=dict)
    forms: dict[str, FormSpec] = field(default_factory=dict)
    probes: dict[str, ProbeSpec] = field(default_factory=dict)
    scorers: dict[str, ScorerSpec] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    _proposers: list[pluggy.HookCaller] = field(default_factory=list)

    @classmethod
    def discover(cls, files: Iterable[str] | None = None) -> "Registry":
        """Load the installed plugins, and then those of `--plugin`."""
        registry = cls(forms={ONNX_FILE: FormSpec(ONNX_FILE, ONNX_FILE_OPTIONS)})
        # Built-ins come first, so that another package cannot take over one of their names.
        for entry in sorted(
            entry_points(group="bench"), key=lambda e: (not is_built_in(e), e.name)
        ):
            try:
                with redirect_stdout(sys.stderr):
                    registry._add(entry.name, entry.load())
            except (Exception, SystemExit) as error:
                registry.problems.append(
                    f"Plugin {entry.name} failed to load: {type(error).__name__}: {error}"
                )
        paths = list(dict.fromkeys(Path(file).absolute() for file in files or ()))
        if len({path.stem for path in paths}) < len(paths):
            raise InputError("Two files of --plugin have one name.", "Rename one.")
        for path in paths:
            registry._add_file(path)
        for name, model in registry.models.items():
            forms = {**model.forms, TEXT: "bench.forms:TextForm"}
            registry.models[name] = replace(model, forms=forms)
        return registry

    def model(self, name: str) -> ModelSpec:
        if name not in self.models:
            raise unknown("model", name, self.models, " ".join(self.problems))
        return self.models[name]

    def backend(self, name: str) -> BackendSpec:
        if name not in self.backends:
            raise unknown("backend", name, self.backends, " ".join(self.problems))
        return self.backends[name]

    def default_model(self, backends: Iterable[str] = ()) -> str:
        """Backends that take text bring their own model, and so need none that has weights."""
        specs = [self.backend(name) for name in backends]
        if (
            len(named := {spec.default_model for spec in specs}) == 1
            and named <= self.models.keys()
        ):
            return str(named.pop())
        takes_text = {spec.form for spec in specs} == {TEXT}
        for use in ("text", "any") if takes_text else ("any",):
            for model in self.models.values():
                if model.default_for == use:
                    return model.name
        raise InputError("No installed model is the default.", "Name one with --model.")

    def text_model(self) -> ModelSpec:
        """Return the one that only passes text on."""
        return self.model(
            self.default_model(b.name for b in self.backends.values() if b.form == TEXT)
        )

    def backends_for(self, model: ModelSpec) -> list[BackendSpec]:
        """Return the backends that can run the model, in the order of its forms."""
        backends = self.backends.values()
        usual = [b for form in model.forms for b in backends if b.form == form]
        return usual + [
            b
            for b in backends
            if b not in usual and any(r.form in model.forms and not r.when for r in b.routes)
        ]

    def candidates(self, model: ModelSpec, threads: int) -> list[Candidate]:
        proposals = (p for hook in self._proposers for p in hook(model=model, threads=threads))
        return [candidate for proposal in proposals for candidate in proposal]

    def _add_file(self, path: Path) -> None:
        """The user asked for this one, so the command does not go on without it."""
        known = len(self.problems)
        spec = _file_spec(path)
        module = sys.modules[spec.name] = module_from_spec(spec)
        FILE_PLUGINS.add(spec.name)
        try:
            with redirect_stdout(sys.stderr):
                exec(compile(path.read_bytes(), path, "exec"), vars(module))
                offered = self._add(path.name, module)
        except (Exception, SystemExit) as error:
            lines = [f.lineno for f in extract_tb(error.__traceback__) if f.filename == str(path)]
            where = f", at line {lines[-1]}" if lines else ""
            cause = f"{path.name} failed to load{where}: {type(error).__name__}: {error}."
            raise InputError(cause, "Mend it, or leave out --plugin.") from error
        if self.problems[known:]:
            raise InputError(self.problems[known], "Rename it.")
        if not offered:
            remedy = "Mark a function such as `bench_backends` with `@bench.hookimpl`."
            raise InputError(f"{path.name} offers nothing.", remedy)

    def _add(self, name: str, plugin: object) -> int:
        # A manager apiece: a hook that raises then takes only its own plugin with it.
        manager = pluggy.PluginManager("bench")
        manager.add_hookspecs(hooks)
        manager.register(plugin, name)
        manager.check_pending()
        offered: list[tuple[dict[str, Any], Any]] = [
            (known, spec)
            for known, hook in (
                (self.models, manager.hook.bench_models),
                (self.backends, manager.hook.bench_backends),
                (self.corpora, manager.hook.bench_corpora),
                (self.forms, manager.hook.bench_forms),
                (self.probes, manager.hook.bench_probes),
                (self.scorers, manager.hook.bench_scorers),
            )
            for specs in hook()
            for spec in specs
        ]
        for known, spec in offered:
            if known.setdefault(spec.name, spec) is not spec:
                self.problems.append(f"Plugin {name} offers `{spec.name}`, a name already taken.")
        self._proposers.append(manager.hook.bench_candidates)
        return len(offered) + len(manager.hook.bench_candidates.get_hookimpls())


def _file_spec(path: Path) -> ModuleSpec:
    """The module is named after the file, so that its specs can name classes in it."""
    name = re.sub(r"\W", "_", path.stem)
    spec = spec_from_file_location(name, path)
    if spec is None or path.suffix != ".py" or not os.path.isfile(path):  # noqa: PTH113
        raise InputError(
            f"There is no Python file {path}.", "Give --plugin a file such as mine.py."
        )
    other = None if name in FILE_PLUGINS else find_spec(name)
    if other and other.origin not in (None, str(path)):
        raise InputError(f"{path.name} would hide the module `{name}`.", "Rename the file.")
    return spec


def is_built_in(entry: EntryPoint) -> bool:
    return entry.dist is not None and entry.dist.name == "tts-bench"
