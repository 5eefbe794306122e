"""Prints the grades that planted faults get.

python -m scripts.fidelity_margins FOLDER [VOICE_FILE...]

Renderings are kept in FOLDER, so that trying another margin costs only the scoring.
"""

import argparse
import itertools
import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

import numpy as np

from bench import Fidelity, Output, Sentence
from bench._api.output import GRADES
from bench._fidelity.speech import score
from bench_kokoro.config import SAMPLE_RATE
from tests.fidelity import edits
from tests.fidelity.edits import Audio
from tests.fidelity.speaker import Speaker, Take

# Corpus, index and number of seeds. The margins were chosen on the first four.
SENTENCES = [
    ("short", 0, 10),
    ("short", 7, 10),
    ("medium", 0, 10),
    ("long", 0, 2),
    ("short", 60, 2),
    ("short", 120, 3),
    ("long", 8, 2),
]
TAKES = {
    "drift": ("pitch off by 0.01%", Take(1, pitch=1.0001)),
    "frame": ("extra frame, predicted", Take(1, extra_frame=True)),
    "fp32": ("community ONNX, fp32", Take(onnx="fp32")),
    "int8": ("community ONNX, quantized", Take(onnx="int8")),
    "padded": ("decoder padded, unmasked", Take(1, padded=True)),
}
BRIEF_TAKES = {  # Left out for long sentences, to save time.
    "complex": ("`disable_complex=True`", Take(1, disable_complex=True)),
    "speed": ("speed 1.1", Take(1, speed=1.1)),
}
COLUMNS = {
    "correlation": ("waveform r", ".3f"),
    "spectral_correlation": ("spectral r", ".3f"),
    "gain_db": ("gain", "+.2f"),
    "spectral_distance_db": ("distance", ".1f"),
    "local_distance_db": ("local", ".1f"),
}

Case = tuple[str, Audio, Audio]
"""A label, an output and its reference."""


@dataclass(frozen=True)
class Recording:
    folder: Path
    corpus: str
    index: int
    seeds: int

    @property
    def sentence(self) -> Sentence:
        lines = (files("bench_corpora") / f"{self.corpus}.jsonl").read_bytes().splitlines()
        return Sentence(**json.loads(lines[self.index]))

    def take(self, speaker: Speaker, name: str, take: Take) -> Audio:
        path = self.folder / f"{self.corpus}-{self.index}.{name}.npy"
        if not path.exists():
            np.save(path, speaker.say(self.sentence, take))
        return np.asarray(np.load(path))


def cases(recordings: list[Recording], voices: list[Path]) -> Iterator[Case]:
    speaker, untrained = Speaker(), Speaker("random")
    spoken = [recording.take(speaker, "seed1", Take(1)) for recording in recordings]
    brief = BRIEF_TAKES | {voice.stem: ("another voice", Take(1, voice=voice)) for voice in voices}

    for recording, audio in zip(recordings, spoken, strict=True):
        seeds = [recording.take(speaker, f"seed{n}", Take(n)) for n in range(recording.seeds)]
        for first, second in itertools.combinations(seeds, 2):
            yield "another seed", second, first
        for name, (label, take) in (TAKES if recording.corpus == "long" else TAKES | brief).items():
            yield label, recording.take(speaker, name, take), seeds[0]
        others = [other for other in spoken if other is not audio]
        for label, edited in edited_cases(audio, speaker.word_edges(recording.sentence), others):
            yield label, edited, seeds[0]

    seeds = [recordings[0].take(untrained, f"random{n}", Take(n)) for n in range(3)]
    for first, second in itertools.combinations(seeds, 2):
        yield "random weights, another seed", second, first


def edited_cases(
    audio: Audio, edges: list[int], others: list[Audio]
) -> Iterator[tuple[str, Audio]]:
    yield "extra frame, spliced", edits.with_spliced_frame(audio)
    for snr_db in (40, 20, 10):
        yield f"white noise, SNR {snr_db} dB", edits.with_noise(audio, snr_db)
    for drop in (edits.cut, edits.silenced):
        yield "last word cut or silenced", drop(audio, edges[-2], len(audio))
    for start, end in itertools.pairwise(edges[:-1]):
        size = "0.2 s or more" if end - start >= 0.2 * SAMPLE_RATE else "under 0.2 s"
        for drop in (edits.cut, edits.silenced):
            yield f"word of {size} cut or silenced", drop(audio, start, end)
        yield f"word of {size} replaced", edits.replaced(audio, start, end, others[0])
    for other in others:
        yield "another sentence", other
        yield "another sentence, same length", np.resize(other, len(audio))


def row(label: str, scores: list[Fidelity]) -> str:
    counts = Counter(fidelity.grade for fidelity in scores)
    cells = [label, ", ".join(f"{counts[grade]} {grade}" for grade in GRADES if counts[grade])]
    for measure, (_, style) in COLUMNS.items():
        values = [value for s in scores if (value := s.measures[measure]) is not None]
        ends = [format(value, style) for value in (min(values), max(values))]
        cells.append(" to ".join(dict.fromkeys(ends)))
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("voices", type=Path, nargs="*")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)

    recordings = [Recording(arguments.folder, *sentence) for sentence in SENTENCES]
    scores = defaultdict(list)
    for label, output, reference in cases(recordings, arguments.voices):
        scores[label].append(
            score(Output(output, SAMPLE_RATE), Output(reference, SAMPLE_RATE), None)
        )

    print("| case | grades |", " | ".join(title for title, _ in COLUMNS.values()), "|")
    print("| --- " * (2 + len(COLUMNS)) + "|")
    for label, found in scores.items():
        print(row(label, found))


if __name__ == "__main__":
    main()
