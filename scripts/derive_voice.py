"""Rebuilds the built-in voice from the `voices` folder of the kokoro-js package.

python scripts/derive_voice.py FOLDER > plugins/bench_kokoro/voice.json
"""

import json
import sys
from pathlib import Path

import numpy as np

CREDIT = "Mean of Kokoro-82M's af_* voices (hexgrad, Apache-2.0) over rows 40 to 119."

if __name__ == "__main__":
    files = sorted(Path(sys.argv[1]).glob("af_*.bin"))
    rows = np.stack([np.fromfile(file, dtype="<f4").reshape(510, 256)[40:120] for file in files])
    style = [round(float(value), 6) for value in rows.mean(axis=(0, 1))]
    print(json.dumps({"credit": CREDIT, "style": style}))
