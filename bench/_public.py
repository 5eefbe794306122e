"""The names that `bench` exports."""

from bench._api.cache import Cache, CachedFile, HubFile, Wheel, file_sha256
from bench._api.commands import split_command
from bench._api.engine import AllocatorPeaks, Device, Engine, EngineContext, Evidence, Span
from bench._api.errors import (
    BenchError,
    Fallback,
    InputError,
    RequestFailed,
    Unavailable,
    Unspeakable,
)
from bench._api.export import Exporter, ExportStep, Inspector, Program
from bench._api.feed import Feed
from bench._api.measures import Measure, Probe, ProbeContext, Scorer, Transcriber, WordErrors
from bench._api.model import (
    Artifact,
    Model,
    ModelContext,
    Prepared,
    Sentence,
    Weights,
    require_tensors,
)
from bench._api.options import Option, Options, OptionValue
from bench._api.output import Decoded, Deferred, Encoded, Fidelity, Grade, Output, Steps
from bench._api.specs import (
    BackendSpec,
    Candidate,
    CorpusSpec,
    DiskCache,
    ExportSpec,
    FormSpec,
    ModelSpec,
    ProbeSpec,
    Route,
    ScorerSpec,
)
from bench.hooks import hookimpl

__all__ = [
    "AllocatorPeaks",
    "Artifact",
    "BackendSpec",
    "BenchError",
    "Cache",
    "CachedFile",
    "Candidate",
    "CorpusSpec",
    "Decoded",
    "Deferred",
    "Device",
    "DiskCache",
    "Encoded",
    "Engine",
    "EngineContext",
    "Evidence",
    "ExportSpec",
    "ExportStep",
    "Exporter",
    "Fallback",
    "Feed",
    "Fidelity",
    "FormSpec",
    "Grade",
    "HubFile",
    "InputError",
    "Inspector",
    "Measure",
    "Model",
    "ModelContext",
    "ModelSpec",
    "Option",
    "OptionValue",
    "Options",
    "Output",
    "Prepared",
    "Probe",
    "ProbeContext",
    "ProbeSpec",
    "Program",
    "RequestFailed",
    "Route",
    "Scorer",
    "ScorerSpec",
    "Sentence",
    "Span",
    "Steps",
    "Transcriber",
    "Unavailable",
    "Unspeakable",
    "Weights",
    "Wheel",
    "WordErrors",
    "file_sha256",
    "hookimpl",
    "require_tensors",
    "split_command",
]
