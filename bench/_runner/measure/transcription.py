"""Has a plugin transcribe a run's saved audio, once all timing is over."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from bench._api.cache import file_sha256
from bench._api.errors import BenchError
from bench._api.measures import WordErrors
from bench._plan.instruments import Transcription, public_model
from bench._record.events import Words
from bench._record.file_names import audio_name
from bench._record.header import Header
from bench._record.writer import RecordWriter
from bench._runner.observer import Observer, Progress
from bench._runner.process.faults import WorkerFault
from bench._runner.process.worker import Caller
from bench._runner.process.workspace import Workspace
from bench._worker.scoring import Scorers


def check_transcriber(transcription: Transcription, workspace: Workspace) -> None:
    """Find out before a long run that its words can be checked. This downloads the model."""
    with _loaded(transcription, workspace):
        pass


def saved_clips(header: Header, folder: Path) -> dict[tuple[str, str | None], Path]:
    """Return the files by sentence and label. The reference's label is None."""
    labels = [None, *(variant.label for variant in header.variants)]
    return {
        (sentence, label): path
        for sentence in header.sentences
        for label in labels
        if (path := folder / audio_name(header, sentence, label)).is_file()
    }


def transcribe(
    writer: RecordWriter,
    folder: Path,
    texts: Mapping[str, str],
    transcription: Transcription,
    workspace: Workspace,
    observer: Observer,
) -> None:
    header, model = writer.header, public_model(transcription.model)
    done = {
        (e.sentence, e.variant) for e in writer.events if isinstance(e, Words) and e.model == model
    }
    clips = {key: path for key, path in saved_clips(header, folder).items() if key not in done}
    if not clips:
        return
    observer.stage(f"Transcribing with {model}")
    language = transcription.language or header.language
    known: dict[tuple[str, str], WordErrors] = {}
    with _loaded(transcription, workspace) as call:
        for index, ((sentence, label), path) in enumerate(clips.items()):
            observer.progress(f"{label or 'the reference'}: words", Progress(index / len(clips)))
            if (key := (sentence, file_sha256(path))) not in known:
                known[key] = call(Scorers.transcribe, texts[sentence], path, language)
            found, is_public = known[key], header.sentences[sentence].text is not None
            writer.append(
                Words(
                    variant=label,
                    sentence=sentence,
                    model=model,
                    words=found.words,
                    errors=found.errors,
                    lost=found.lost,
                    changes=found.changes if is_public else (),
                )
            )


@contextmanager
def _loaded(transcription: Transcription, workspace: Workspace) -> Iterator[Caller]:
    try:
        with workspace.scorer([transcription.scorer]) as worker:
            call = Caller(worker, timeout_s=None)
            call(Scorers.load_transcriber, transcription.scorer, transcription.model)
            yield call
    except WorkerFault as fault:
        raise BenchError(f"Cannot transcribe. {fault.cause}", fault.remedy) from fault
