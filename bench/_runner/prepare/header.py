"""Writes down a prepared run as a record's header, with nothing private in it."""

import os
from dataclasses import replace as replace_field
from datetime import datetime, timezone

from msgspec.structs import replace

from bench import __version__
from bench._plan.setup import public_settings
from bench._plan.variants import Variant, public_choice
from bench._record.header import FORMAT, MINOR, Header, Machine, SentenceInfo, Settings, VariantInfo
from bench._record.privacy import Scrubber
from bench._runner.prepare.preparation import Preparation


def now() -> str:
    return datetime.now(timezone.utc).isoformat(timespec="seconds")


def listed_variants(prepared: Preparation) -> list[Variant]:
    """Defaults that cannot run here get no row, unless none can."""
    if prepared.setup.optional and prepared.ready:
        return [ready.variant for ready in prepared.ready]
    return prepared.setup.variants


def settled_settings(prepared: Preparation) -> Settings:
    """Return settings that leave nothing open, so that they would plan the same run again."""
    rounds, settings = prepared.plan.rounds, prepared.setup.settings
    return replace(
        settings,
        backends=tuple(variant.choice for variant in listed_variants(prepared)),
        processes=len(rounds) or settings.processes,
        sentences=len(rounds[0].novel) if rounds else settings.sentences,
    )


def describe(prepared: Preparation, machine: Machine, run_id: str) -> Header:
    scrubber, setup, weights = prepared.scrubber(), prepared.setup, prepared.weights
    show_text = not setup.corpus.is_private or setup.settings.record_text
    return Header(
        format=FORMAT,
        minor=MINOR,
        run_id=run_id,
        started=now(),
        tool_version=__version__,
        settings=public_settings(settled_settings(prepared), scrubber),
        machine=machine,
        variants=tuple(_variant(v, prepared, scrubber) for v in listed_variants(prepared)),
        weights=weights
        and replace_field(
            weights,
            source=scrubber.prose(weights.source),
            notes=tuple(map(scrubber.prose, weights.notes)),
            details={name: scrubber.prose(text) for name, text in weights.details.items()},
        ),
        plan=prepared.plan,
        sentences={
            name: SentenceInfo(
                characters=len(utterance.sentence.text),
                input_length=utterance.prepared.length,
                input_hash=utterance.input_hash,
                stock_length=utterance.stock_length,
                text=utterance.sentence.text if show_text else None,
                parts=len(utterance.prepared.parts),
                text_ms=utterance.text_ms and round(utterance.text_ms, 3),
            )
            for name, utterance in prepared.utterances.items()
        },
        stock_rate=setup.model.output_rate,
        corpus_lengths=tuple(prepared.corpus_lengths),
        text_methods=tuple(
            sorted({u.prepared.method for u in prepared.utterances.values()} - {""})
        ),
        preparation_ms={name: round(ms, 1) for name, ms in prepared.stopwatch.ms.items()},
        notes=tuple(map(scrubber.prose, prepared.notes)),
        inspections=prepared.inspections,
        sampled=setup.model.is_sampled,
    )


def _variant(variant: Variant, prepared: Preparation, scrubber: Scrubber) -> VariantInfo:
    check, artifact = prepared.checks[variant], prepared.artifacts.get(variant)
    ready = next((e for e in prepared.ready if e.variant is variant), None)
    card = ready.card if ready else None
    device = check.device
    return VariantInfo(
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
        device=device
        and replace_field(device, uuid="", name=device.name or (card.name if card else "")),
        driver=card.driver if card else "",
        versions=check.versions,
        runtime=tuple(name for name in variant.spec.packages if name in check.versions),
        artifact={k: scrubber.prose(v) for k, v in artifact.details.items()} if artifact else {},
        unavailable=check.unavailable and scrubber.prose(check.unavailable),
        unavailable_as=check.status,
        takes_text=variant.takes_text,
        runs_in=ready.runs_in if ready else variant.spec.runs_in,
    )
