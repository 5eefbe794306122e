"""Reads audio out of whatever a function returns. Only the move to the host is on the clock."""

import io
import itertools
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench import Deferred, InputError, Output, RequestFailed
from bench.audio import Encoding, decode

# What Piper, sherpa-onnx, Kokoro, transformers and others call them.
_SAMPLE_FIELDS = ("samples", "audio_float_array", "audio", "wav", "waveform", "array")
_RATE_FIELDS = ("sample_rate", "sampling_rate", "rate", "sr")
_BYTES = (bytes, bytearray, memoryview)
_RATES = (1000, 1_000_000)
_RIGHT = (
    "Return or yield `(samples, rate)`, as in `return np.array([0.0, 0.1, -0.1]), 24000`, "
    "or the bytes of a WAV file."
)
_GIVE_RATE = "Return `(samples, rate)`, as in `return samples, 24000`, or add `rate=24000`."


def read(result: Any, rate: float | None) -> Deferred | Iterator[Output]:
    """`rate` is for samples that come without one."""
    samples, rate = _split(result, rate)
    if isinstance(samples, Iterator):
        return _streamed(_chunks(samples, rate))
    if isinstance(samples, list) and samples and _is_chunk(samples[0]):
        pairs = [(_on_host(each), its_rate) for each, its_rate in _chunks(iter(samples), rate)]
        return Deferred(partial(_joined, _streamed(iter(pairs))))
    return Deferred(partial(_whole, _on_host(samples), rate))


def _split(result: Any, rate: float | None) -> tuple[Any, float | None]:
    if isinstance(result, (tuple, list)) and len(result) == 2:
        first, second = result
        if _is_number(first) != _is_number(second):  # SciPy and Gradio put the rate first.
            samples, said = (second, first) if _is_number(first) else result
            return _unwrapped(samples), _checked_rate(said)
    if (samples := _field(result, _SAMPLE_FIELDS)) is None:
        return _unwrapped(result), rate
    said = _field(result, _RATE_FIELDS)
    return _unwrapped(samples), rate if said is None else _checked_rate(said)


def _field(result: Any, names: tuple[str, ...]) -> Any:
    if isinstance(result, np.ndarray):
        return None
    for name in names:
        value = result.get(name) if isinstance(result, Mapping) else getattr(result, name, None)
        if value is not None:
            return value
    return None


def _unwrapped(samples: Any) -> Any:
    return samples.getvalue() if isinstance(samples, io.BytesIO) else samples


def _is_number(value: Any) -> bool:
    return isinstance(value, (int, float)) or getattr(value, "ndim", None) == 0


def _is_chunk(item: Any) -> bool:
    """Tells a list of chunks, as from `list(generator)`, from one of samples or of channels."""
    if _is_number(item):
        return False
    return isinstance(item, _BYTES) or _split(item, None)[0] is not item


def _checked_rate(said: Any) -> float:
    if not _is_number(said) or not _RATES[0] <= float(said) < _RATES[1]:
        shown = f"{float(said):g}" if _is_number(said) else _described(said)
        raise InputError(f"It gave {shown} as the sample rate.", _RIGHT)
    return float(said)


def _on_host(samples: Any) -> Any:
    """Wait for a device or a lazy array to deliver, as any caller would have to."""
    if isinstance(samples, (np.ndarray, *_BYTES)):
        return samples
    if type(samples) in (list, tuple):
        is_batch = samples and not isinstance(samples[0], (int, float, np.generic))
        return type(samples)(map(_on_host, samples)) if is_batch else samples
    if hasattr(samples, "detach"):  # torch
        return samples.detach().cpu()
    if hasattr(samples, "__cuda_array_interface__") and hasattr(samples, "get"):  # CuPy
        return samples.get()
    # JAX and MLX compute when NumPy reads them, by whichever of its protocols.
    with suppress(ValueError, TypeError):
        if (values := np.asarray(samples)).ndim and values.dtype.kind in "fiu":
            return values
    return samples


def _whole(samples: Any, rate: float | None) -> Output:
    if isinstance(samples, _BYTES):
        return _joined(_decoded(iter([bytes(samples)]), rate))
    values = _floats(samples)
    if rate is None:
        raise InputError("It gave samples without their rate.", _GIVE_RATE)
    return Output(values, rate)


def _chunks(chunks: Iterator[Any], rate: float | None) -> Iterator[tuple[Any, float | None]]:
    return (_split(chunk, rate) for chunk in chunks)


def _streamed(pairs: Iterator[tuple[Any, float | None]]) -> Iterator[Output]:
    rates = set()
    for output in _outputs(pairs):
        rates.add(output.rate)
        if len(rates) > 1:
            raise InputError("Its chunks differ in sample rate.", "Resample them to one.")
        if output.values.size:  # An empty chunk is not the first audio.
            yield output
    if not rates:
        raise InputError("It yielded no audio.", _RIGHT)


def _outputs(pairs: Iterator[tuple[Any, float | None]]) -> Iterator[Output]:
    """Bytes may be cut anywhere, so a run of them at one rate is decoded as one stream."""
    for (is_bytes, rate), run in itertools.groupby(
        pairs, lambda p: (isinstance(p[0], _BYTES), p[1])
    ):
        if is_bytes:
            yield from _decoded((bytes(samples) for samples, _ in run), rate)
        else:
            yield from (_whole(_on_host(samples), rate) for samples, _ in run)


def _decoded(blocks: Iterator[bytes], rate: float | None) -> Iterator[Output]:
    bare = Encoding(round(rate)) if rate else None
    remedy = "Return a WAV file's bytes, or 16-bit PCM as `(pcm, 24000)`."
    try:
        yield from decode(filter(None, blocks), bare, marks_its_end=False, remedy=remedy)
    except RequestFailed as error:
        raise InputError(error.cause, error.remedy or remedy) from None


def _joined(chunks: Iterator[Output]) -> Output:
    if not (listed := list(chunks)):
        raise InputError("It gave no audio.", _RIGHT)
    return Output(np.concatenate([chunk.values for chunk in listed]), listed[0].rate)


def _floats(samples: Any) -> NDArray[Any]:
    """Return one channel, with full scale at 1."""
    if type(samples) is np.ndarray and samples.ndim == 1 and samples.dtype.kind == "f":
        return samples
    try:
        values = np.asarray(_without_torch(samples))
    except (ValueError, TypeError):
        values = np.array(None)
    if values.dtype.kind not in "fiu" or not values.ndim:
        raise InputError(f"It gave {_described(samples)}, which is not audio.", _RIGHT)
    if values.dtype.kind != "f":
        values = _scaled(values)
    if values.ndim == 1:
        return values
    axes = [length for length in values.shape if length != 1]
    if len(axes) <= 1 or not values.size:
        return values.reshape(-1)
    if len(axes) == 2 and 2 in axes:
        return np.asarray(values.squeeze().mean(axis=axes.index(2)))
    raise InputError(f"It gave an array of shape {values.shape}, not one or two channels.", _RIGHT)


def _without_torch(samples: Any) -> Any:
    if isinstance(samples, list | tuple) and len(samples) <= 2:
        return [_without_torch(item) for item in samples]
    if hasattr(samples, "detach"):  # NumPy has no bfloat16.
        return (samples.float() if samples.is_floating_point() else samples).numpy()
    return samples


def _scaled(values: NDArray[Any]) -> NDArray[Any]:
    # No audio has 64 bits. That is what Python's integers become, and those hold 16-bit samples.
    if values.dtype.itemsize == 8:
        if values.size and max(int(values.max()), -int(values.min())) > 2**15:
            raise InputError("It gave integers beyond 16 bits.", "Return floats, or NumPy's int32.")
        return values.astype(np.float32) * np.float32(2**-15)
    half = np.float32(2 ** (8 * values.dtype.itemsize - 1))
    centred = values.astype(np.float32) - half if values.dtype.kind == "u" else values
    return np.asarray(np.divide(centred, half, dtype=np.float32))


def _described(value: Any) -> str:
    """Name types only: a value may hold the user's text."""
    if value is None:
        return "None"
    if isinstance(value, np.ndarray):
        return f"an array of {value.dtype} with shape {value.shape}"
    if isinstance(value, tuple | list):
        kinds = ", ".join(type(item).__name__ for item in value[:4])
        return f"a {type(value).__name__} of ({kinds}{', …' if len(value) > 4 else ''})"
    return f"a value of type `{type(value).__name__}`"
