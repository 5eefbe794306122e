"""Writes down a prepared run as a record's header, with nothing private in it."""

import os
from contextlib import suppress
from dataclasses import replace as replace_field
from datetime import datetime, timezone
from pathlib import Path

from msgspec.structs import replace

from bench import __version__
from bench._api.engine import Device
from bench._api.errors import InputError
from bench._fidelity.clip import readings
from bench._plan.setup import public_settings
from bench._plan.variants import Variant, public_choice
from bench._record.header import FORMAT, MINOR, Code, Header, Machine, SentenceInfo, VariantInfo
from bench._record.privacy import Scrubber
from bench._record.settings import Settings
from bench._revisions.git import Repository
from bench._runner.measure.context import ReadyVariant
from bench._runner.prepare.checks import BackendCheck
from bench._runner.prepare.steps import PreparedRun


def now() -> str:
    return datetime.now(timezone.utc).isoformat(timespec="seconds")


def listed_variants(prepared: PreparedRun) -> list[Variant]:
    """Defaults that cannot run here get no row, unless none can."""
    if prepared.setup.optional and prepared.ready:
        return [ready.variant for ready in prepared.ready]
    return prepared.setup.variants


def settled_settings(prepared: PreparedRun) -> Settings:
    """Return settings that leave nothing open, so that they would plan the same run again."""
    rounds, settings = prepared.draw.plan.rounds, prepared.setup.settings
    if prepared.draw.plan.has_long_rounds:  # No counts would plan it again.
        implied = dict.fromkeys((*settings.as_typed.implied, "processes", "sentences"))
        settings = settings.changed(implied=tuple(implied))
    return settings.changed(
        backends=tuple(
            variant.choice
            for variant in listed_variants(prepared)
            if not (variant.side and variant.side.baseline)
        ),
        processes=len(rounds) or settings.amount.processes,
        sentences=len(rounds[0].novel) if rounds else settings.amount.sentences,
    )


def describe(prepared: PreparedRun, machine: Machine, run_id: str) -> Header:
    scrubber, setup, weights = prepared.scrubber(), prepared.setup, prepared.weights
    return Header(
        format=FORMAT,
        minor=MINOR,
        run_id=run_id,
        started=now(),
        tool_version=__version__,
        settings=public_settings(settled_settings(prepared), scrubber),
        machine=machine,
        variants=tuple(
            _variant(v, prepared.variants[v], scrubber) for v in listed_variants(prepared)
        ),
        weights=weights
        and replace_field(
            weights,
            source=scrubber.prose(weights.source),
            notes=tuple(map(scrubber.prose, weights.notes)),
            details={name: scrubber.prose(text) for name, text in weights.details.items()},
        ),
        plan=prepared.draw.plan,
        sentences={
            name: SentenceInfo(
                characters=len(utterance.sentence.text),
                input_length=utterance.prepared.length,
                input_hash=utterance.input_hash,
                stock_length=utterance.stock_length,
                text=utterance.sentence.text if setup.records_text else None,
                parts=len(utterance.prepared.parts),
                text_ms=utterance.text_ms and round(utterance.text_ms, 3),
                spoken=readings(utterance.sentence.text),
            )
            for name, utterance in prepared.draw.utterances.items()
        },
        stock_rate=setup.model.output_rate,
        corpus_lengths=prepared.draw.corpus_lengths,
        text_methods=tuple(
            sorted({u.prepared.method for u in prepared.draw.utterances.values()} - {""})
        ),
        preparation_ms={name: round(ms, 1) for name, ms in prepared.context.spent_ms.items()},
        notes=tuple(map(scrubber.log, prepared.context.notes)),
        measures=setup.instruments.measures,
        sampled=setup.model.is_sampled,
        language=setup.language,
    )


def _code(variant: Variant, device: Device | None) -> Code | None:
    """A server that was already running need not be this folder's."""
    if variant.side:
        return variant.side.repository.code(variant.side.revision)
    if (option := variant.spec.code_folder) and not (device and device.is_external):
        with suppress(InputError, ValueError):  # It lies in no repository, or one with no commit.
            return Repository.around(Path(variant.options[option])).code()
    return None


def _variant(
    variant: Variant, found: ReadyVariant | BackendCheck, scrubber: Scrubber
) -> VariantInfo:
    info = VariantInfo(
        label=variant.label,
        choice=public_choice(variant.choice, scrubber),
        engine=variant.spec.engine,
        threads=variant.threads,
        environment={
            name: value and scrubber.variable(name, value)
            for name, value in variant.environment.items()
        },
        overridden={
            name: scrubber.variable(name, os.environ[name])
            for name, value in variant.environment.items()
            if os.environ.get(name, value) != value
        },
        device=found.device and replace_field(found.device, uuid="", pids=()),
        versions=found.versions,
        runtime=tuple(name for name in variant.spec.packages if name in found.versions),
        takes_text=variant.takes_text,
        model=variant.own_model.spec.name if variant.own_model else "",
        runs_in=variant.spec.runs_in,
        commit=variant.side.revision.id if variant.side else "",
        baseline=variant.side.baseline if variant.side else None,
        code=_code(variant, found.device),
    )
    if isinstance(found, BackendCheck):
        why = found.unavailable and scrubber.log(found.unavailable)
        return replace(info, unavailable=why, unavailable_as=found.status)
    device, card = found.device, found.card
    return replace(
        info,
        device=replace_field(
            device, uuid="", pids=(), name=(card.name if card else "") or device.name
        ),
        driver=card.driver if card else "",
        artifact={name: scrubber.prose(text) for name, text in found.artifact.details.items()},
        runs_in=found.runs_in,
        model_bytes=found.model_bytes,
        exported_with=found.exported.export.versions if found.exported else {},
    )
