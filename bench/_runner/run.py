"""A whole run: started afresh, or resumed from its record."""

import dataclasses
import json
import secrets
import shutil
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import asdict, replace

from bench._api.cache import Cache
from bench._api.commands import quoted
from bench._api.errors import InputError
from bench._plan import flags
from bench._plan.request import Values, given_settings, run_settings, with_run_table
from bench._plan.setup import set_up
from bench._plan.variants import executing_options
from bench._probes.machine import describe_machine
from bench._record.events import Resumed
from bench._record.header import Header
from bench._record.record import Record, read_record
from bench._record.settings import FlatSettings, Settings
from bench._record.writer import (
    RecordWriter,
    refuse_unwritable,
    refuse_unwritable_folder,
    sole_writer,
)
from bench._registry import Registry
from bench._runner.budget import Budget
from bench._runner.measure.ledger import Ledger
from bench._runner.measure.rounds import Rounds
from bench._runner.measure.scoring import Scoring
from bench._runner.measure.transcription import transcribe
from bench._runner.observer import Observer
from bench._runner.prepare.context import PreparationContext
from bench._runner.prepare.header import describe, now, settled_settings
from bench._runner.prepare.sent_sentences import forget_unsent, sent_earlier, with_sent_before
from bench._runner.prepare.steps import PreparedRun, inspect_programs, prepare
from bench._runner.process.faults import explaining_disk_errors
from bench._runner.process.workspace import Workspace


class _RunState:
    """What resuming needs and a record must not hold: real paths, and outputs to be scored."""

    def __init__(self, cache: Cache, run_id: str) -> None:
        self.folder: Path = cache.writable_folder("runs") / run_id

    @contextmanager
    def kept(self) -> Iterator[None]:
        """The state is removed only if the run completes."""
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        yield
        shutil.rmtree(self.folder, ignore_errors=True)

    def save(self, settings: Settings) -> None:
        # Not msgspec's JSON, which cannot hold a path that is not UTF-8.
        (self.folder / "settings.json").write_text(json.dumps(msgspec.to_builtins(settings.flat())))

    def settings(self) -> Settings | None:
        try:
            stored = json.loads((self.folder / "settings.json").read_bytes())
            return Settings.of(**asdict(msgspec.convert(stored, FlatSettings)))
        except (OSError, ValueError, msgspec.DecodeError):
            return None


def start(values: Values, path: Path, is_resuming: bool, observer: Observer) -> Record:
    """Do what the flags of `bench run` ask for."""
    values = with_run_table(values, is_resuming, observer.say)
    registry = Registry.discover(values.get("plugins"))
    if is_resuming:
        return resume(path, given_settings(values, registry, path), registry, observer)
    return run(run_settings(values, registry, path), path, registry, observer)


def run(settings: Settings, out: Path, registry: Registry, observer: Observer) -> Record:
    budget = Budget(settings)
    setup = set_up(settings, registry)
    refuse_unwritable(out)
    if settings.checks.save_audio:
        refuse_unwritable_folder(Path(settings.checks.save_audio), "--save-audio")
    cache, run_id = Cache.default(), secrets.token_hex(8)
    state = _RunState(cache, run_id)
    with _resumable(out), Workspace(budget, observer.say) as workspace:
        context = PreparationContext(workspace, observer, cache)
        prepared = prepare(setup, context)
        inspections = inspect_programs(prepared.ready, setup, context)
        if moved := budget.leave_time_to_measure():
            observer.say(f"Preparing took long, so the run has {moved:.0f} s more than is usual.")
        sent = sent_earlier(prepared.ready, cache)
        header = replace(describe(prepared, describe_machine(), run_id), inspections=inspections)
        header = with_sent_before(header, sent)
        with state.kept():
            state.save(settled_settings(prepared))
            with closing(RecordWriter.create(out, header)) as writer, sole_writer(out):
                record = _measure(prepared, writer, state)
        forget_unsent(header, record, sent)
        return record


def resume(
    path: Path, changes: Mapping[str, Any], registry: Registry, observer: Observer
) -> Record:
    """Do what the record still lacks. `changes` replace settings, such as a path that moved."""
    record = read_record(path)
    if record.complete:
        observer.say(f"{path.name} is already complete.")
        return record
    if why_not := record.header.settings.workload.planner().why_not_resumed:
        raise InputError(why_not, "`bench report` shows it as far as it got.")
    cache = Cache.default()
    state = _RunState(cache, record.header.run_id)
    budget_s = changes.get("budget_s", record.header.settings.amount.budget_s)
    budget = Budget(record.header.settings.changed(budget_s=budget_s))
    workspace = Workspace(budget, observer.say)
    with _resumable(path), sole_writer(path), state.kept(), workspace:
        record = read_record(path)  # Again, now that nobody else can be writing it.
        settings = _settings_to_resume(record.header, state, changes, registry)
        if settings.plugins and "plugins" not in changes:  # From this machine's own state.
            registry = Registry.discover(settings.plugins)
        context = PreparationContext(workspace, observer, cache)
        prepared = prepare(set_up(settings, registry), context, record.header.plan)
        current = describe(prepared, describe_machine(), record.header.run_id)
        _refuse_changes(record.header, current)
        with closing(RecordWriter.reopen(path, record)) as writer:
            writer.append(Resumed(at=now()))
            return _measure(prepared, writer, state)


def resume_command(path: Path) -> str:
    return f"bench run --resume {quoted(path)}"


def _measure(prepared: PreparedRun, writer: RecordWriter, state: _RunState) -> Record:
    context, ledger = prepared.run_context(), Ledger(writer)
    transcriber, to_transcribe = context.setup.instruments.transcriber, state.folder / "audio"
    wanted = (context.settings.checks.save_audio, transcriber and to_transcribe)
    folders = [Path(folder) for folder in wanted if folder]
    scoring = Scoring(context, prepared.references, ledger, state.folder, folders)
    Rounds(context, ledger, scoring).play()
    context.settings.workload.player().after_rounds(context, ledger)
    if transcriber:
        texts = {name: utterance.sentence.text for name, utterance in context.utterances.items()}
        transcribe(writer, to_transcribe, texts, transcriber, context.workspace, context.observer)
    writer.finish()
    return writer.snapshot()


def _settings_to_resume(
    header: Header, state: _RunState, changes: Mapping[str, Any], registry: Registry
) -> Settings:
    for flag in (flag for flag in flags.RUN if flag.is_fixed and flag.field in changes):
        if changes[flag.field] != header.settings.flat()[flag.field]:
            raise InputError(
                f"A run's plan is fixed, so --{flag.name} cannot change on resuming.",
                "Leave the flag out, or start a new run.",
            )
    settings = state.settings()
    if settings is None:
        settings = header.settings.changed(save_audio=None, sweeps=())
        _refuse_what_executes(settings, changes, registry)
    options = settings.model_options | changes.get("model_options", {})
    return settings.changed(**{**changes, "model_options": options})


def _refuse_what_executes(
    recorded: Settings, changes: Mapping[str, Any], registry: Registry
) -> None:
    """A record may be a stranger's, and must not choose what this machine runs or contacts."""
    again = (
        "Repeat the original command with --resume in place of --out, and --config for a `[run]`."
    )
    if recorded.plugins and "plugins" not in changes:
        raise InputError("That run had a --plugin, which is not taken from a record.", again)
    model = registry.model(changes.get("model", recorded.model))
    taken = [] if "backends" in changes else list(recorded.backends)
    if recorded.checks.reference_backend and "reference" not in changes:
        taken.append(recorded.checks.reference_backend)
    names = {name for choice in taken for name in executing_options(choice, model, registry)}
    of_model = recorded.model_options.keys() - changes.get("model_options", {}).keys()
    names |= of_model & {option.name for option in model.options if option.may_execute}
    names |= {"--revisions"} if recorded.revisions and "revisions" not in changes else set()
    is_named = recorded.checks.transcribe not in (None, flags.DEFAULT_TRANSCRIBER)
    names |= {"--transcribe"} if is_named and "transcribe" not in changes else set()
    if names:
        raise InputError(
            f"That run set {', '.join(f'`{name}`' for name in sorted(names))}. Options that can "
            "choose what runs are not taken from a record.",
            again,
        )


def _refuse_changes(stored: Header, current: Header) -> None:
    """Samples from unlike conditions must never share a record."""

    def facts(header: Header) -> dict[str, object]:
        settings, machine, weights = header.settings, header.machine, header.weights
        return {
            "the backends, their versions or their devices": [
                replace(
                    variant,
                    overridden={},
                    sent_before=(),
                    model_bytes=None,
                    code=None,
                    unavailable=variant.unavailable and "yes",
                    runs_in="worker",
                    device=variant.device
                    and dataclasses.replace(variant.device, remedy="", instance=""),
                )
                for variant in header.variants
            ],
            "the weights or the voice": weights and (weights.sha256, weights.details),
            "the sentences' inputs": [
                header.sentences[name].input_hash for name in header.plan.sentence_ids()
            ],
            "the machine": (machine.cpu, machine.cores, machine.cpu_quota, machine.architecture),
            "the measures": header.measures,
            "the environment variables": machine.environment,
            "the scenarios, caches or reference": (
                (settings.amount.scenarios, settings.workers.cache, settings.checks.reference)
            ),
        }

    before, after = facts(stored), facts(current)
    if changed := next((name for name in before if before[name] != after[name]), None):
        raise InputError(
            f"That run cannot be resumed, since {changed} changed.",
            "Restore what changed, or start a new run. `bench report` still reads the record.",
        )


def _resumable(record: Path) -> AbstractContextManager[None]:
    return explaining_disk_errors(
        "run", lambda: f"run `{resume_command(record)}`" if record.exists() else "try again"
    )
