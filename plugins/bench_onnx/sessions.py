"""Opens ONNX Runtime sessions that cannot slip back to the CPU unnoticed."""

from difflib import get_close_matches
from typing import Any

import onnxruntime as ort

from bench import EngineContext, InputError, Options, Unavailable

CPU = "CPUExecutionProvider"
CUDA = "CUDAExecutionProvider"
MIGRAPHX = "MIGraphXExecutionProvider"

_SWAP = "run `pip uninstall onnxruntime`, then"
_REMEDIES = {
    CUDA: f"On a machine with an NVIDIA GPU, {_SWAP} `pip install onnxruntime-gpu`.",
    MIGRAPHX: f"On a machine with an AMD GPU, {_SWAP} install AMD's `onnxruntime-migraphx`.",
}
_ARENA_GROWTH = {"double": "kNextPowerOfTwo", "exact": "kSameAsRequested"}


def find_provider(chosen: str) -> str:
    """Return the full name of an installed provider, given that or its first word."""

    def short(name: str) -> str:
        return name.lower().removesuffix("executionprovider")

    installed = {short(name): name for name in ort.get_available_providers()}
    if short(chosen) in installed:
        return str(installed[short(chosen)])
    known = {short(name): name for name in (*ort.get_all_providers(), *_REMEDIES)}
    listing = f"Installed: {', '.join(installed)}."
    if short(chosen) not in known:
        hints = "".join(f"Did you mean `{n}`? " for n in get_close_matches(short(chosen), known, 1))
        raise InputError(f"There is no provider `{chosen}`.", hints + listing)
    name = known[short(chosen)]
    raise Unavailable(f"onnxruntime {ort.__version__} has no {name}.", _REMEDIES.get(name, listing))


def provider_options(provider: str, options: Options) -> dict[str, str]:
    chosen = {}
    if provider in (CUDA, MIGRAPHX):
        chosen["device_id"] = str(options["gpu"])
    elif options["gpu"]:
        raise InputError(f"`gpu` does not apply to {provider}.", "Leave it out.")
    for name in ("conv_search", "arena_growth"):
        if options[name] and provider != CUDA:
            raise InputError(f"`{name}` applies only to the cuda provider.", "Leave it out.")
    if options["conv_search"]:
        chosen["cudnn_conv_algo_search"] = options["conv_search"].upper()
    if options["arena_growth"]:
        chosen["arena_extend_strategy"] = _ARENA_GROWTH[options["arena_growth"]]
    return chosen


def open_session(
    graph: str | bytes, provider: str, context: EngineContext, *, profile_to: str = ""
) -> Any:
    options = context.options
    session_options = ort.SessionOptions()
    session_options.intra_op_num_threads = context.threads  # Left at 0, it would pin threads.
    session_options.enable_cpu_mem_arena = options["arena"]
    session_options.enable_mem_pattern = options["memory_pattern"]
    if profile_to:
        session_options.enable_profiling, session_options.profile_file_prefix = True, profile_to
    for key, value in {
        "session.intra_op.allow_spinning": options["spin"],
        "session.inter_op.allow_spinning": options["spin"],
        "session.record_ep_graph_assignment_info": provider != CPU,
    }.items():
        session_options.add_session_config_entry(key, str(int(value)))
    if provider == CUDA and hasattr(ort, "preload_dlls"):
        ort.preload_dlls()  # Finds the CUDA and cuDNN libraries that pip installed.
    providers = [(provider, provider_options(provider, options))]
    session = ort.InferenceSession(graph, session_options, providers=providers, enable_fallback=0)
    session.disable_fallback()
    return session
