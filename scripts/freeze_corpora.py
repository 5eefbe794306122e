"""Adds Kokoro's phonemes to each built-in sentence that has none yet.

Stored phonemes are never changed: runs of different releases must do the same work.
"""

import json
from pathlib import Path

from bench_kokoro.phonemes import Phonemizer

if __name__ == "__main__":
    phonemizer = Phonemizer()
    if phonemizer.name != "misaki":
        raise SystemExit("Install spaCy's en_core_web_sm first: the corpora use misaki's phonemes.")
    for path in sorted(Path(__file__).parents[1].glob("corpora/*.jsonl")):
        sentences = [json.loads(line) for line in path.read_bytes().splitlines()]
        for sentence in sentences:
            sentence.setdefault("frozen", {}).setdefault("kokoro", phonemizer(sentence["text"]))
        lines = (json.dumps(sentence, ensure_ascii=False) + "\n" for sentence in sentences)
        path.write_text("".join(lines), encoding="utf-8")
