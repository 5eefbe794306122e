import pytest

from command import Bench

SPEAK = """
import time, zlib, numpy

RATE = 16000

def syllables(text):
    at = numpy.arange(round(RATE * (0.3 + len(text) / 16))) / RATE
    notes = numpy.random.default_rng(zlib.crc32(text.encode())).uniform(100, 300, 200)
    phase = 2 * numpy.pi * numpy.cumsum(notes[(5 * at).astype(int)]) / RATE
    voice = sum(numpy.sin(n * phase) / n for n in range(1, 12))
    fade = numpy.minimum(1, 10 * at[::-1]) ** 2
    return 0.1 * voice * numpy.sin(5 * numpy.pi * at) ** 2 * fade

def stream(text, silence_s=0.0, first_s=0.5, wait_ms=0.0):
    audio = numpy.pad(syllables(text), (round(silence_s * RATE), 0))
    time.sleep(0.02)
    yield audio[: round(first_s * RATE)], RATE
    time.sleep(wait_ms / 1000)
    yield audio[round(first_s * RATE) :], RATE

def at_once(text, silence_s=0.0, wait_ms=0.0):
    time.sleep(wait_ms / 1000)
    return numpy.pad(syllables(text), (round(silence_s * RATE), 0)), RATE

def whole(text, fault="", only=""):
    audio = syllables(text)
    noise = numpy.random.default_rng(0).normal(size=len(audio))
    faults = {
        "click": numpy.append(audio, [0.4, -0.4]),
        "hiss": audio + 0.05 * noise,
        "floats": numpy.where(abs(audio) > 1e-3, audio, 0).astype("<f4").view("<i2"),
        "half": audio[: len(audio) // 2],
        "other": syllables(text[::-1]),
    }
    return faults.get(fault if only in text else "", audio), RATE
"""
SENTENCES = "".join(
    f"The {thing} is on the table.\n" for thing in ("cup", "key", "map", "pen", "hat", "jar")
)


@pytest.fixture(scope="module")
def listen(tmp_path_factory):
    """Runs functions that hum synthetic syllables, given as `label="NAME,OPTION=VALUE"`."""
    bench = Bench(tmp_path_factory.mktemp("listener"))
    (bench.folder / "tts.py").write_text(SPEAK)
    (bench.folder / "six.txt").write_text(SENTENCES)

    def run(out, flags, status=0, **calls):
        items = ",".join(f"{label}=function[call=tts.py:{call}]" for label, call in calls.items())
        line = f"--backends '{items}' --corpus six.txt --scenarios novel {flags}"
        return bench.run(line, status, f"{out}.jsonl")

    run.bench = bench
    return run
