"""Players and spectrograms for each backend's worst sentence, beside the reference."""

import io
import wave
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bench._record.events import Score
from bench._record.file_names import audio_name
from bench._record.record import Record
from bench._report.formats.html import markup, plots
from bench._report.summary import Summary

_MAX_CLIP_BYTES = 16 << 20


@dataclass(frozen=True)
class _Clip:
    wav: bytes
    samples: NDArray[np.float64]
    rate: int


def listening_section(record: Record, summary: Summary, folder: Path) -> Iterator[str]:
    worst: dict[str, list[Score]] = {}
    for label in summary.backends:
        scores = [s for s in record.all(Score) if (s.variant, s.against) == (label, "reference")]
        if scores and summary.backends[label].status == "ok":
            score = max(scores, key=lambda score: score.fidelity.severity)
            worst.setdefault(score.sentence, []).append(score)
    for sentence, scores in worst.items():
        captions: dict[str | None, str] = {None: ""}
        for score in scores:
            captions[score.variant] = ", ".join([score.fidelity.grade, *score.fidelity.deviations])
        paths = {label: folder / audio_name(record.header, sentence, label) for label in captions}
        clips = {label: clip for label, path in paths.items() if (clip := _read_clip(path))}
        if not clips:
            continue
        text = record.header.sentences[sentence].text or sentence
        seconds = max(len(clip.samples) / clip.rate for clip in clips.values()) or 1
        yield f"<h3>Worst sentence</h3><p>{markup.escape(text)}</p>"
        yield markup.grid(
            markup.figure(
                "reference" if label is None else label,
                captions[label],
                plots.spectrogram(clip.samples, clip.rate, seconds),
                f'<audio controls src="{markup.data_url("audio/wav", clip.wav)}"></audio>',
            )
            for label, clip in clips.items()
        )


def _read_clip(path: Path) -> _Clip | None:
    """Embed only what is really a WAV file of the kind that `--save-audio` writes."""
    try:
        if not path.is_file() or path.stat().st_size > _MAX_CLIP_BYTES:
            return None
        data = path.read_bytes()
        with wave.open(io.BytesIO(data)) as wav:
            if (wav.getnchannels(), wav.getsampwidth()) != (1, 2) or not wav.getframerate():
                return None
            samples = np.frombuffer(wav.readframes(wav.getnframes()), dtype="<i2") / 32768
            return _Clip(data, samples, wav.getframerate())
    except (OSError, EOFError, ValueError, RuntimeError, wave.Error):
        return None
