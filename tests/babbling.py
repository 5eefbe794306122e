"""A synthetic speaker with a vowel for each letter. Like Piper, it can draw its timing, level and
excitation anew for each call, from a generator that no seed of bench's reaches."""

import numpy as np

RATE = 8000


class Speaker:
    def __init__(self, seed=0, noise=1.0, trim=False, fault=""):
        self.random = np.random.default_rng(seed)
        self.noise, self.trim, self.fault = noise, trim, fault

    def __call__(self, text):
        letters = [ord(letter) for letter in text if letter.isalpha()][:14]
        pace = 1.6 if self.fault == "slow" else 1
        vowels = [self._vowel(code, pace * self._draw(0.12)) for code in letters]
        if self.fault == "lost word":
            vowels[4:8] = [0 * vowel for vowel in vowels[4:8]]
        if self.fault == "cut":
            del vowels[len(vowels) // 2 :]
        silence = np.zeros(0 if self.trim else RATE * 3 // 10)
        return np.concatenate([silence, *vowels, silence]) * 0.2 * self._draw(0.1), RATE

    def _draw(self, spread):
        return np.exp(self.random.normal(0, spread * self.noise))

    def _vowel(self, code, pace):
        time = np.arange(round(RATE * 0.09 * pace)) / RATE
        harmonics = 130 * self._draw(0.03) * np.arange(1, 26)
        formants = 300 + code * 37 % 11 * 60, 1100 + code * 53 % 13 * 160
        gains = sum(np.exp(-(((harmonics - hertz) / 200) ** 2)) for hertz in formants)
        gains = gains * np.exp(self.random.normal(0, 0.3 * self.noise, len(gains)))
        sound = gains @ np.sin(2 * np.pi * np.outer(harmonics, time))
        return 0.3 * sound * np.hanning(len(time)) ** 0.3
