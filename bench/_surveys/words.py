"""Checks the words of a finished run, from the audio that it saved."""

from collections.abc import Iterable, Mapping
from contextlib import closing
from pathlib import Path

from bench._api.errors import InputError
from bench._plan.instruments import Transcription
from bench._record.record import Record, as_utf8, parse_record, read_limited
from bench._record.writer import RecordWriter, refuse_unwritable
from bench._runner.measure.transcription import saved_clips, transcribe
from bench._runner.observer import Observer
from bench._runner.process.workspace import Workspace


def with_words(
    source: Path,
    out: Path,
    folder: Path,
    given_texts: Mapping[str, str],
    transcription: Transcription,
    observer: Observer,
) -> Record:
    """Write a copy of the record with the words added. `given_texts` are by sentence."""
    data = as_utf8(read_limited(source))
    record = parse_record(data, source.name)
    _refuse_unfit(record, source.name)
    spoken = {sentence for sentence, _ in saved_clips(record.header, folder)}
    if not spoken:
        raise InputError(
            f"{folder} has no audio of that run.",
            "Name the folder with --audio. A run keeps its audio only with --save-audio.",
        )
    texts = _texts(record, spoken, given_texts)
    refuse_unwritable(out)
    out.parent.mkdir(parents=True, exist_ok=True)
    out.write_bytes(b"\n".join(data.strip().splitlines()[:-1]) + b"\n")
    try:
        unfinished = Record(record.header, record.events[:-1])
        with closing(RecordWriter(out, unfinished)) as writer, Workspace() as workspace:
            transcribe(writer, folder, texts, transcription, workspace, observer)
            writer.finish()
            return writer.snapshot()
    except BaseException:
        out.unlink()
        raise


def _refuse_unfit(record: Record, name: str) -> None:
    if not record.complete:
        raise InputError(f"{name} is unfinished.", "Complete it with `bench run --resume`.")
    if record.edited:  # The copy would get a new checksum, and pass for unedited.
        raise InputError(f"{name} was changed after the run.", "Use it as `bench run` wrote it.")


def _texts(record: Record, spoken: Iterable[str], given: Mapping[str, str]) -> dict[str, str]:
    texts = {name: record.header.sentences[name].text or given.get(name, "") for name in spoken}
    if not all(texts.values()):
        raise InputError(
            "The record holds its sentences only as hashes.", "Name their file with --corpus."
        )
    return texts
