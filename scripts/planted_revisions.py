"""How often a 5% gate finds that a revision of real Piper was made 10% slower, and how soon.

bench env create tts piper-tts
python -m scripts.planted_revisions [TRIALS [FOLDER FOR THE RECORDS]]
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from huggingface_hub import hf_hub_download

from bench import api

_VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
_SPEAK = """
import time

import numpy
from piper import PiperVoice

voice = PiperVoice.load({model!r}, {config!r})

def speak(text):
    start = time.perf_counter()
    audio = numpy.concatenate([chunk.audio_float_array for chunk in voice.synthesize(text)])
    end = start + (time.perf_counter() - start) * {factor}
    while time.perf_counter() < end:
        pass
    return audio, voice.config.sample_rate
"""


def make_history(folder: Path) -> None:
    model, config = (hf_hub_download("rhasspy/piper-voices", _VOICE + end) for end in ("", ".json"))
    git = ["git", "-C", str(folder), "-c", "user.name=bench", "-c", "user.email=bench@localhost"]
    subprocess.run([*git, "init", "-q"], check=True)
    for factor in (1, 1.1):
        (folder / "tts.py").write_text(_SPEAK.format(model=model, config=config, factor=factor))
        subprocess.run([*git, "add", "tts.py"], check=True)
        subprocess.run([*git, "commit", "-q", "-m", "Plant a cost"], check=True)


def main(trials: int, records: Path | None) -> None:
    print("| seconds | rounds | sentences | ratio | gate |\n| --: | --: | --: | --- | --- |")
    with tempfile.TemporaryDirectory() as name:
        make_history(folder := Path(name))
        for trial in range(trials):
            began = time.monotonic()
            report = api.run(
                (records or folder) / f"{trial}.jsonl",
                backends=f"function[call=tts.py:speak,env=tts,folder={folder}]",
                revisions="HEAD~1,HEAD",
                fail_slower=5,
                budget="2m",
            )
            found, seconds = report["comparisons"][0], time.monotonic() - began
            ratio = "{mean_ratio:.3f} ({mean_low:.3f} to {mean_high:.3f})".format(**found)
            gate = " ".join(report["gate"]["tripped"]) or "not tripped"
            print(
                f"| {seconds:.0f} | {found['rounds']} | {found['pairs']} | {ratio} | {gate} |",
                flush=True,
            )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 10, Path(sys.argv[2]) if sys.argv[2:] else None)
