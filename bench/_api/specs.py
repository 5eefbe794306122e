"""The light descriptors that hooks return. Code is named as "module:attribute"."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from bench._api.hosts import RunsIn
from bench._api.measures import Measure
from bench._api.model import Sentence
from bench._api.options import Option, Options, OptionValue


@dataclass(frozen=True)
class ModelSpec:
    name: str
    summary: str
    model: str
    """A subclass of `Model`."""
    forms: Mapping[str, str]
    """By form name, a callable that takes an `Artifact` and returns the form."""
    options: Sequence[Option] = ()
    output_rate: float | None = None
    """The stock model's samples or tokens a second, which gives `output_lengths` its unit."""
    packages: Sequence[str] = ()
    """Distributions whose versions are recorded."""
    corpus: str = "default"
    quick_corpus: str = "short"
    scorer: str | None = None
    """Called in a worker as `scorer(output, reference, noise)` for a `Fidelity`, in place of
    the core's. `noise` is a second rendering by the reference, or None."""
    search_limit: int = 600
    """How many sentences may be prepared in search of two with one shape."""
    variant_options: Sequence[Option] = ()
    """Ways to run the model, which any item of `--backends` may set. `Model.provide` sees them."""
    is_sampled: bool = False
    """Whether it draws tokens. If so it is scored through `Engine.follow`, on one input each."""
    requirements: Sequence[str] = ()
    """What `bench env create MODEL` installs, for a model that needs an environment of its own.
    Where the first of `packages` is installed beside bench, it can do without."""
    default_for: Literal["any", "text"] | None = None
    """Makes it the choice without `--model`: for any backends, or for those that all take text."""
    warm_up_corpus: str = "reserved"
    """Its sentences are each process's first request and warm-up, and are never drawn."""
    measures: Sequence[Measure] = ()
    """Those of its `scorer`'s `Fidelity.measures` that reports are to show."""
    voice_language: Callable[[Options, str | None], str | None] | None = None
    """Returns the language of the voice that the options choose. It is also given the language
    that the user asked for, and raises `InputError` if it cannot speak that. It must be quick."""


@dataclass(frozen=True)
class DiskCache:
    """A cache that an environment variable moves. Each process gets a private one."""

    variable: str
    default: str | None = None
    """Where the user's is when the variable is unset. Of several glob matches the newest counts.
    None means that the cache exists only if the user has set the variable."""
    is_file: bool = False
    """The library may put a GPU's number before the file's extension."""


@dataclass(frozen=True)
class ExportSpec:
    exporter: str
    """A subclass of `Exporter`."""
    options: Sequence[str] = ()
    """Which of the backend's options decide the files."""
    packages: Sequence[str] = ()
    """Distributions whose versions do."""
    install: str = ""
    """The remedy when the exporter's module cannot be imported."""
    inspector: str | None = None
    """A subclass of `Inspector`."""


@dataclass(frozen=True)
class Route:
    """Another form that a backend runs, with the engine for it."""

    form: str
    engine: str
    when: Mapping[str, Sequence[OptionValue]] = field(default_factory=dict)
    """Option values that ask for this route. With none, it serves models that lack the others."""
    export: ExportSpec | None = None


@dataclass(frozen=True)
class BackendSpec:
    name: str
    summary: str
    form: str
    engine: str
    """A subclass of `Engine`."""
    options: Sequence[Option] = ()
    fixed: Mapping[str, OptionValue] = field(default_factory=dict)
    """Options that define this backend. The engine sees them; the user cannot set them."""
    environment: Mapping[str, str | None] = field(default_factory=dict)
    """Variables that define this backend. None unsets one."""
    caches: Sequence[DiskCache] = ()
    """`bench.caches` has those of common libraries."""
    packages: Sequence[str] = ()
    """Distributions whose versions are recorded."""
    install: str = ""
    """The remedy when the engine's module cannot be imported."""
    default: bool = False
    """Whether it runs, where it can, when no backends are named."""
    quick: bool = True
    """Whether it is among the defaults under `--quick` too."""
    reference: bool = False
    """Whether its output defines what is right for its form."""
    routes: Sequence[Route] = ()
    export: ExportSpec | None = None
    runs_in: RunsIn = "worker"
    """Where the model runs: in the worker (whose children count too), only in processes that the
    worker starts, or elsewhere, out of the run's reach."""
    code_folder: str | None = None
    """For a backend that runs the user's code, the option that names its working folder.
    `--revisions` points that at each revision's files."""
    further_options: str | None = None
    """Says what becomes of options that it does not declare, if it takes any. They arrive as typed.
    None is taken from a record, and one that looks like a secret is recorded as a hash."""
    default_model: str | None = None
    """The choice without `--model`, if every backend of the run names the same."""
    device_kind: str = "cpu"
    """The `Device.kind` that it needs, so that `bench decide` asks for it only where it can run."""
    needs_trial: bool = False
    """For code that the plugin cannot see into. It is started once before timing, which brings its
    files into the page cache, and then `Engine.check` is asked again for the device."""


@dataclass(frozen=True)
class Candidate:
    """A variant for `bench tune` to try. One that the model or the machine lacks is passed over."""

    backend: str
    options: Mapping[str, str] = field(default_factory=dict)
    """As they would be typed."""
    is_stock: bool = False
    """Whether it is what people run untuned. The first such that can run is the baseline."""
    default: bool = False
    """Whether it also runs when no backends are named, as the fastest whose audio matches."""


@dataclass(frozen=True)
class FormSpec:
    name: str
    options: Sequence[Option] = ()
    """What every model that offers the form understands. A backend offers them to the user by
    listing them among its own options, and may not give their names another meaning."""


@dataclass(frozen=True)
class ProbeSpec:
    name: str
    summary: str
    probe: str
    """A subclass of `Probe`."""
    measures: Sequence[Measure]
    default: bool = True
    """Whether it runs without being named in `--measures`."""


@dataclass(frozen=True)
class ScorerSpec:
    name: str
    summary: str
    scorer: str
    """A subclass of `Scorer`, or with `default_model` of `Transcriber`."""
    measures: Sequence[Measure]
    default: bool = True
    """Whether it runs without being named in `--measures`."""
    default_model: str | None = None
    """Makes it the scorer of `--transcribe`, which may name another model. Of several, the one in
    `--measures` is taken, or else the first."""
    languages: Sequence[str] = ()
    """Those that it knows, such as "en". With none, it is used for any."""


@dataclass(frozen=True)
class CorpusSpec:
    name: str
    summary: str
    sentences: Callable[[], Sequence[Sentence]]
    language: str | None = None
    warm_up: Callable[[], Sequence[Sentence]] | None = None
    """A corpus that is named after its language is that language's default, with this warm-up."""
    generate: Callable[[int], Iterable[Sentence]] | None = None
    """Given a seed, yields more sentences. Any few in a row have the corpus's mix of lengths."""
