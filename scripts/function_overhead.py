"""Shows what the `function` backend adds to a request, for each way of giving audio.

    python -m scripts.function_overhead

Each function hands over five seconds of ready audio, so all of its time in a real run is overhead.
The exit status is 1 if a median reaches 0.1 ms.
"""

import sys
import tempfile
from pathlib import Path

import bench.api

_LIMIT_MS = 0.1
_SOURCE = """
import io, wave
import numpy as np

floats = (0.3 * np.sin(np.arange(120_000) * 0.05)).astype("f4")
pcm, listed, file = (floats * 32767).astype("<i2"), floats.tolist(), io.BytesIO()
with wave.open(file, "wb") as out:
    out.setparams((1, 2, 24_000, 0, "NONE", ""))
    out.writeframes(pcm.tobytes())
encoded = file.getvalue()

def array(text): return floats, 24_000
def integers(text): return pcm, 24_000
def python_list(text): return listed, 24_000
def wav(text): return encoded
def generator(text): yield floats, 24_000
async def coroutine(text): return floats, 24_000
async def async_generator(text): yield floats, 24_000

class tensor:
    def __init__(self):
        import torch
        self.audio = torch.from_numpy(floats)

    def __call__(self, text): return self.audio, 24_000
"""
_NAMES = "array tensor integers python_list wav generator coroutine async_generator"


def main() -> int:
    medians = []
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "ready.py").write_text(_SOURCE)
        for name in _NAMES.split():
            report = bench.api.run(
                Path(folder, f"{name}.jsonl"),
                backends=f"{name}=function[call=ready.py:{name},folder={folder}]",
                processes=2,
                sentences=100,
                scenarios="novel",
                fidelity="none",
            )
            novel = report["backends"][name]["novel"]
            medians.append(novel["median_ms"])
            print(f"{name:16} median {novel['median_ms']:.3f} ms, p95 {novel['p95_ms']:.3f} ms")
    return int(max(medians) >= _LIMIT_MS)


if __name__ == "__main__":
    sys.exit(main())
