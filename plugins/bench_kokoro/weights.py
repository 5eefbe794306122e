"""Finds the weights, and keeps a complete, verified state dict of them in the cache."""

from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from bench import CachedFile, InputError, ModelContext, Unavailable, file_sha256
from bench_kokoro.hub import COMMUNITY_GRAPHS, OFFICIAL_CHECKPOINT
from bench_kokoro.wheels import make_importable

# torch is imported only to build an entry, so a run with a filled cache starts seconds sooner.

_ENTRY = "kokoro/weights.pth"
_LAYOUT = 2  # Raise it when an entry's content would change.


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    source: str
    sha256: str
    """The source file's; for random weights, the generated file's."""
    is_random: bool = False
    graph: CachedFile | None = None
    """The user's own ONNX file, if the weights came from one."""


def locate(context: ModelContext) -> Checkpoint:
    make_importable("kokoro")
    chosen = context.options["weights"]
    if chosen is None:
        return _from_hub(context)
    if chosen == "random":
        return _random(context)
    path = _file_in(Path(chosen))
    file = CachedFile(path, file_sha256(path))
    graph = file if path.suffix == ".onnx" else None
    source = f"recovered from {path.name}" if graph else path.name
    return Checkpoint(_convert(context, file), source, file.sha256, graph=graph)


def _file_in(chosen: Path) -> Path:
    if chosen.is_file():
        return chosen
    if not chosen.is_dir():
        raise InputError(
            f"--weights names {chosen}, which does not exist.",
            "Give a checkpoint, its folder, an ONNX file or `random`.",
        )
    for name in (OFFICIAL_CHECKPOINT.name, COMMUNITY_GRAPHS["fp32"].name):
        if (chosen / name).is_file():
            return chosen / name
    raise InputError(f"{chosen} holds no {OFFICIAL_CHECKPOINT.name}.", "Name the file itself.")


def _from_hub(context: ModelContext) -> Checkpoint:
    graph = COMMUNITY_GRAPHS["fp32"]
    official = OFFICIAL_CHECKPOINT.local()
    community = None if official else graph.local()
    recovered = community and context.cache.find(_ENTRY, _key(community.sha256))
    if community and recovered:
        return Checkpoint(recovered.path, f"recovered from {graph}", community.sha256)
    try:
        official = official or OFFICIAL_CHECKPOINT.fetch(context.say)
    except Unavailable as refusal:
        context.say(f"{refusal.cause} Using the same weights from {graph.repository}.")
        community = community or graph.fetch(context.say)
        return Checkpoint(_convert(context, community), f"recovered from {graph}", community.sha256)
    return Checkpoint(_convert(context, official), str(OFFICIAL_CHECKPOINT), official.sha256)


def _convert(context: ModelContext, source: CachedFile) -> Path:
    def build(target: Path) -> None:
        import torch

        from bench_kokoro import checkpoint, stock

        context.say(f"Converting {source.path.name}, once")
        expected = stock.untrained().state_dict()
        if source.path.suffix == ".onnx":
            from bench_kokoro.recovery import read_onnx

            found = read_onnx(source.path, expected)
        else:
            found = checkpoint.read_official(source.path)
        torch.save(checkpoint.complete(found, expected, source.path.name), target)

    return context.cache.obtain(_ENTRY, _key(source.sha256), build).path


def _random(context: ModelContext) -> Checkpoint:
    def build(target: Path) -> None:
        import torch

        from bench_kokoro import random_weights

        context.say("Generating random weights, once")
        with target.open("wb") as file:  # Given a path, torch would store its name in the file.
            torch.save(random_weights.generate(), file)

    entry = context.cache.obtain(_ENTRY, _key("random"), build)
    return Checkpoint(entry.path, "random", entry.sha256, is_random=True)


def _key(source: str) -> list[object]:
    return [source, _LAYOUT, version("kokoro")]
