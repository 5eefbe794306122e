"""Real speech from espeak-ng, with one planted behaviour. As a function for `--backends`."""

import itertools
import random
import subprocess
import threading
import time

import numpy as np

RATE = 22050


def say(text, pace=170, pitch=50, voice="en-us"):
    words = f"espeak-ng -v {voice} -s {pace} -p {pitch} --stdout --stdin".split()
    wav = subprocess.run(words, input=text.encode(), capture_output=True, check=True).stdout
    return np.frombuffer(wav[44:], "<i2").astype(np.float32) / 32768 * 0.7


def damaged(samples, fault):
    chance, end = np.random.default_rng(len(samples)), np.flatnonzero(abs(samples) > 0.02)[-1]
    return {
        "": lambda: samples,
        "cut": lambda: samples[: end - RATE * 15 // 100],
        "cap": lambda: samples[: 2 * RATE],
        "gap": lambda: samples * (abs(np.arange(len(samples)) - end // 2) > RATE // 5),
        "hiss": lambda: np.append(samples, chance.normal(0, 0.03, 10 * RATE)),
        "silence": lambda: np.pad(samples, (0, 20 * RATE)),
        "replay": lambda: np.append(samples[: 3 * RATE // 2], samples),
        "noise": lambda: np.append(samples[: end // 2], chance.uniform(-1, 1, end // 2)),
        "stutter": lambda: np.append(samples[: RATE // 2], samples),
        "unscaled": lambda: samples * 32768,
        "other text": lambda: say("Nobody asked for these particular words at all."),
    }[fault]().astype(np.float32)


class Speaker:
    def __init__(self, fault="", every=1, pace=170, voice="en-us", seed=0, rtf=0.0, spin=False):
        self.fault, self.every, self.pace, self.voice = fault, every, pace, voice
        self.rtf, self.spin = rtf, spin
        self.chance, self.count = random.Random(seed) if seed else None, itertools.count(1)

    def __call__(self, text):
        began, stop = time.perf_counter(), threading.Event()
        if self.spin:
            threading.Thread(target=_spin, args=(stop,)).start()
        pace, pitch = (self.chance.randint(-5, 5) if self.chance else 0 for _ in "ab")
        samples = say(text, self.pace + pace, 50 + pitch, self.voice)
        time.sleep(max(0, began + self.rtf * len(samples) / RATE - time.perf_counter()))
        stop.set()
        return damaged(samples, "" if next(self.count) % self.every else self.fault), RATE


def _spin(stop):
    while not stop.is_set():
        np.sort(np.random.random(20_000))
