"""Checks the words of a finished run, from the audio that it saved."""

from collections.abc import Iterable, Mapping
from contextlib import closing
from pathlib import Path

from bench._api.errors import InputError
from bench._plan.instruments import Transcription
from bench._record.record import Record, as_utf8, parse_record, read_limited, read_record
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
    if record.edited:  # The copy would get a new checksum, and pass for unedited.
        raise InputError(f"{source.name} was changed after the run.", "Use it as it was written.")
    spoken = {sentence for sentence, _ in saved_clips(record.header, folder)}
    if not spoken:
        raise InputError(
            f"{folder} has no audio of that run.",
            "Name the folder with --audio. A run keeps its audio only with --save-audio.",
        )
    texts = _texts(record, spoken, given_texts)
    refuse_unwritable(out)
    out.parent.mkdir(parents=True, exist_ok=True)
    # The line that ends a run goes last. An unfinished one may end in a torn line instead.
    lines = data.strip().splitlines()
    is_whole = not record.complete and data.endswith(b"\n")
    out.write_bytes(b"\n".join(lines if is_whole else lines[:-1]) + b"\n")
    try:
        unfinished = read_record(out)
        with closing(RecordWriter(out, unfinished)) as writer, Workspace() as workspace:
            transcribe(writer, folder, texts, transcription, workspace, observer)
            if record.complete:
                writer.finish()
            return writer.snapshot()
    except BaseException:
        out.unlink()
        raise


def _texts(record: Record, spoken: Iterable[str], given: Mapping[str, str]) -> dict[str, str]:
    texts = {name: record.header.sentences[name].text or given.get(name, "") for name in spoken}
    if not all(texts.values()):
        raise InputError(
            "The record holds its sentences only as hashes.", "Name their file with --corpus."
        )
    return texts
