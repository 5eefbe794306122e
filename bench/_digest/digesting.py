"""Makes a digest of a record."""

import math
import statistics
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress

from msgspec.structs import replace

from bench._analysis.comparison import by_round, paired, times, with_baselines
from bench._analysis.durations import StockDurations
from bench._analysis.fidelity import FidelityFigures, Grader
from bench._analysis.grouping import VariantLog, group, unspoken_novel
from bench._analysis.heard import streams
from bench._analysis.latency import real_time_factor
from bench._analysis.measures import measure_totals
from bench._analysis.memory import peaks_by_round, summarize_memory
from bench._analysis.notes import Kind
from bench._analysis.record_notes import disturbances
from bench._analysis.shape_cache import measure_cache
from bench._analysis.stalls import passing_stalls
from bench._analysis.stats.bias import BIAS, BIAS_APART, bounded_error
from bench._analysis.voices import duration_ratio, durations_of, varies
from bench._api.cache import fingerprint
from bench._api.errors import InputError
from bench._api.model import Weights
from bench._digest.digest import ANCHOR, Digest, Tally, VariantDigest, stalls_in
from bench._digest.sounds import sounds_of
from bench._plan.choices import parse_choices
from bench._record.events import Alternation, Stopped
from bench._record.header import Header, Round, VariantInfo
from bench._record.record import Record
from bench._record.scenarios import (
    AFTER_RESTART,
    BASIC,
    BY_EAR,
    COLD,
    COMPARED,
    HEARD,
    IN_CONVERSATION,
    NOVEL,
    REVISIT,
    SEEN_SHAPE,
)
from bench._record.settings import HOW_TO_READ, NO_REFERENCE, Choice, Settings
from bench._workloads.load.figures import summarize_load
from bench._workloads.load.settings import Load
from bench._workloads.replay.settings import Replay

_OF_VARIANTS = ("backends", "sweeps", "reference")
_NEVER_FETCHED = Weights("real", "", "")
_OTHER_WORK = (Kind.BUSY_CPU, Kind.STOLEN_CPU, Kind.BUSY_GPU)
_Times = dict[str, dict[tuple[int, str], float]]


def make_digest(
    record: Record, logs: Sequence[VariantLog] = (), baseline: str | None = None
) -> Digest:
    """`logs` saves grouping the record again, and `baseline` takes the place of the run's own."""
    header, logs = record.header, list(logs) or group(record)
    ok = [log for log in logs if log.status == "ok"]
    measured = {log.label: {s: times(log, s) for s in (*COMPARED, *BY_EAR)} for log in ok}
    sides = {
        log.label: (measured[below.label], {s: log.fair(t) for s, t in measured[log.label].items()})
        for below, log in with_baselines(ok, baseline)
    }
    durations = {
        log.label: round(min(max(duration_ratio(*map(durations_of, (log, below))), 0.1), 10), 4)
        for below, log in with_baselines(ok, baseline)
        if log.speaks and below.speaks
    }
    finished, disturbed = list(_finished_rounds(header, ok)), disturbances(record, logs)
    was_noisy = any(note.kind in _OTHER_WORK for note in disturbed)
    # Other work may have fallen on one process alone, and then nothing bounds its bias.
    bias = BIAS if not record.all(Alternation) else None if was_noisy else BIAS_APART
    stock = StockDurations(header, logs)
    grader = Grader(record, logs, stock)
    of_plugins = _measures(header, logs, finished)
    return Digest(
        run_id=header.run_id,
        started=header.started,
        tool_version=header.tool_version,
        model=header.settings.model,
        weights=header.weights or _NEVER_FETCHED,
        language=header.language,
        machine=replace(header.machine, tuning_advice=()),
        corpus=header.settings.text.corpus or "",
        cache=header.settings.workers.cache,
        complete=record.complete,
        min_effect=header.settings.thresholds.min_effect,
        disturbances=tuple(note.text for note in disturbed),
        was_noisy=was_noisy,
        has_own_text=any(sentence.text is None for sentence in header.sentences.values()),
        is_conversation=bool(header.plan.conversed),
        has_long_rounds=header.plan.has_long_rounds,
        replay=isinstance(header.settings.workload, Replay),
        rounds=tuple(
            fingerprint(
                [header.sentences[name].input_hash for name in round_.replay or round_.novel]
            )
            for _, round_ in finished
        ),
        characters=tuple(
            max(1, sum(header.sentences[name].characters for name in round_.novel))
            for _, round_ in finished
        ),
        chose_its_seed=header.settings.text.chose_its_seed,
        corpus_lengths=header.corpus_lengths[:10_000],
        measures=header.measures,
        variants=tuple(
            replace(
                _variant(log, header, measured, finished, grader, is_over=record.complete),
                measures=of_plugins[log.label],
                rtf=_rtf(log, stock),
                duration=durations.get(log.label, 1),
                is_apart=header.is_apart(log.label),
                pairs=_pairs(*sides.get(log.label, ({}, {}))),
                median_pairs=_median_pairs(*sides.get(log.label, ({}, {}))),
                bounded_errors=_bounded_errors(*sides.get(log.label, ({}, {})), bias),
            )
            for log in logs
        ),
        model_options=header.settings.model_options,
        spellings=_spellings(header.settings),
        ran_out_of_text=header.plan.is_short_of_text
        and all(stop.reason == "out-of-text" for stop in record.all(Stopped)),
        shapes=min((_shapes(header, round_) for _, round_ in finished), default=0),
        load_terms=_load_terms(header.settings),
    )


def _rtf(log: VariantLog, stock: StockDurations) -> float | None:
    found = real_time_factor(log.by_scenario.get(NOVEL, {}).values(), stock)
    return _short(min(max(found, 1e-9), 1e9)) if found else None


def _spellings(settings: Settings) -> dict[str, tuple[str, ...]]:
    found = {k: v for k, v in settings.as_typed.spellings.items() if k not in _OF_VARIANTS}
    found |= {key: (text,) for key in HOW_TO_READ if (text := getattr(settings.text, key))}
    if settings.checks.reference == NO_REFERENCE:
        found["reference"] = (NO_REFERENCE.backend,)
    return found


def _load_terms(settings: Settings) -> tuple[float, ...]:
    if not isinstance(load := settings.workload, Load):
        return ()
    return load.audible_limit_ms, load.stall_limit_ms, load.repeat_rate


def _shapes(header: Header, round_: Round) -> int:
    return len({header.sentences[name].stock_length or name for name in round_.novel})


def _measures(
    header: Header, logs: Sequence[VariantLog], finished: Sequence[tuple[int, Round]]
) -> dict[str, dict[str, dict[int, tuple[int, float]]]]:
    found: dict[str, dict[str, dict[int, tuple[int, float]]]] = {log.label: {} for log in logs}
    places = {index: place for place, (index, _) in enumerate(finished)}
    for key in (measure.key for measure in header.measures):
        for label, totals in measure_totals(
            key, [log for log in logs if log.status == "ok"]
        ).items():
            found[label][key] = {
                places[i]: (n, _short(total)) for i, (n, total) in totals.items() if i in places
            }
    return found


def _finished_rounds(header: Header, logs: Sequence[VariantLog]) -> Iterator[tuple[int, Round]]:
    """A sentence that was beyond one variant's limits, or in its cache, is left out for all."""
    skipped = {skip.sentence for log in logs for skip in log.skips}
    skipped |= {name for log in logs for name in log.cached_novel}
    failed = {miss.sentence for log in logs for miss in log.misses if miss.scenario == NOVEL}
    for index, round_ in enumerate(header.plan.rounds):
        novel = tuple(name for name in round_.novel if name not in skipped)
        owed = [(index, name) for name in novel if name not in failed]
        playing = [log for log in logs if _takes(log, index)]
        if owed and all(key in log.by_scenario[NOVEL] for log in playing for key in owed):
            yield index, replace(round_, novel=novel)


def _takes(log: VariantLog, index: int) -> bool:
    return not log.finished or index < log.finished.rounds


def _variant(
    log: VariantLog,
    header: Header,
    measured: dict[str, _Times],
    finished: list[tuple[int, Round]],
    grader: Grader,
    *,
    is_over: bool,
) -> VariantDigest:
    info = log.info
    row = VariantDigest(
        label=log.label,
        backend=info.choice.backend,
        status=log.status,
        device=info.device,
        commit=info.commit,
        baseline=info.baseline,
        code=info.code,
        choice=_as_typed(header, info) if info.code else None,
    )
    # Its interpreter's versions tell a variant from its rivals, unless its commit alone does:
    # then they describe the machine, and volunteers with other versions ran the same variant.
    is_told_by_commit = info.commit and len(header.variants) == len(header.settings.revisions)
    has_own_interpreter = {"python", "env"} & info.choice.options.keys() and not is_told_by_commit
    if log.status != "ok":
        return replace(row, runtime={} if has_own_interpreter else _runtime(log))
    taken = [(index, round_) for index, round_ in finished if _takes(log, index)]
    memory, fidelity = summarize_memory(log, ""), grader.summarize(log)
    own, load = measured[log.label], summarize_load(log, header.settings, fidelity)
    peaks, stalls = peaks_by_round(log), {name: passing_stalls(log, name) for name in BASIC}
    return replace(
        row,
        identity=_identity(log) | (_runtime(log) if has_own_interpreter else {}),
        runtime={} if has_own_interpreter else _runtime(log),
        choice=_as_typed(header, info),
        shape_cache=measure_cache(log, header),
        streams=streams(log),
        sounds={} if header.is_forced(log.label) else sounds_of(log),
        varies=varies(log),
        capacity=load.capacity if load else None,
        capacity_may_be_higher=bool(load and load.may_be_higher),
        versions=info.versions | _runtime(log),
        driver=info.driver,
        threads=info.threads,
        skipped=_skipped(log, header, is_over=is_over),
        cached=len(log.cached_novel),
        failed_requests=len(log.misses),
        fidelity=FidelityFigures(
            *(getattr(fidelity, name) for name in FidelityFigures.__struct_fields__)
        ),
        memory=memory.by_name(),
        rounds=tuple(_tallies(log, own, stalls, measured.values(), *round_) for round_ in taken),
        peaks=tuple(peaks.get(index, {}) for index, _ in taken),
        chosen_after=log.chosen_after or 0,
        finished_early=len(taken) < len(finished),
    ).at(log.alpha)


def _skipped(log: VariantLog, header: Header, *, is_over: bool) -> int:
    declined = {skip.sentence for skip in log.skips}
    of_conversation = declined.intersection(header.plan.conversed)
    return unspoken_novel(header, log) + len(of_conversation) if is_over else len(declined)


def _pairs(baseline: _Times, own: _Times) -> dict[str, tuple[tuple[int, float, float], ...]]:
    return {
        scenario: tuple((c.pairs, _short(c.total), _short(c.squares)) for c in clusters)
        for scenario in own
        if (clusters := paired(baseline[scenario], own[scenario]))
    }


def _median_pairs(baseline: _Times, own: _Times) -> tuple[float, ...]:
    logs = defaultdict(list)
    for scenario in BASIC if own else ():
        for key in own[scenario].keys() & baseline[scenario].keys():
            logs[key[0]].append(math.log(own[scenario][key] / baseline[scenario][key]))
    return tuple(round(statistics.median(logs[index]), 4) for index in sorted(logs))


def _bounded_errors(baseline: _Times, own: _Times, bias: float | None) -> dict[str, float]:
    return {
        scenario: round(error, 4)
        for scenario in (*BASIC, *BY_EAR)
        if own and bias
        if (error := bounded_error(by_round(baseline[scenario], own[scenario]), bias))
    }


def _as_typed(header: Header, info: VariantInfo) -> Choice:
    """A committed variant's name can be pasted, unlike its options, which may be hashed."""
    settings = header.settings
    with suppress(InputError):
        typed = parse_choices(",".join(settings.as_typed.spellings.get("backends", ())))
        sides = len(settings.revisions) or 1
        if (
            len(typed) * sides == len(header.variants)
            and "sweeps" not in settings.as_typed.spellings
        ):
            return typed[header.variants.index(info) // sides]
    return info.choice


def _identity(log: VariantLog) -> dict[str, str]:
    options, settings = log.info.choice.options, log.evidence_events[0].evidence.settings
    chosen = {k.removeprefix("env."): v for k, v in options.items() if k.startswith("env.") and v}
    if "threads" in options:
        chosen["threads"] = str(log.info.threads)
    if log.info.model:
        chosen |= {"model": log.info.model, "voice": log.info.artifact.get("voice", "")}
    if sha256 := log.info.artifact.get("sha256"):  # Two files may share a name.
        chosen["sha256"] = sha256[:12]
    effective = {name: str(value) for name, value in settings.items() if value is not None}
    return {"engine": log.info.engine} | chosen | effective


def _runtime(log: VariantLog) -> dict[str, str]:
    packages = {name: v for name, v in log.info.versions.items() if name in log.info.runtime}
    return packages | {k: v for t in log.evidence_events for k, v in t.evidence.versions.items()}


def _tallies(
    log: VariantLog,
    own: _Times,
    stalls: _Times,
    everyone: Collection[_Times],
    index: int,
    round_: Round,
) -> dict[str, Tally]:
    everyone = [t for t in everyone if any(place == index for place, _ in t[NOVEL])]

    def shared(scenario: str, names: Iterable[str]) -> list[str]:
        """Means can be compared only over sentences that every variant spoke."""
        return [name for name in names if all((index, name) in t[scenario] for t in everyone)]

    twins = shared(SEEN_SHAPE, (twin.sentence for twin in round_.twins))
    twins = [name for name in twins if log.by_scenario[SEEN_SHAPE][index, name].output_seen]
    anchors = [twin.of for twin in round_.twins if twin.sentence in twins]

    def asked(scenario: str) -> Iterable[str]:
        return [n for r, n in own[scenario] if r == index] if round_.replay else round_.novel

    values = {
        scenario: [own[scenario][index, name] for name in shared(scenario, asked(scenario))]
        for scenario in (*BASIC, *HEARD)
    } | {
        COLD: [own[COLD][index, name] for name in shared(COLD, [""])],
        SEEN_SHAPE: [own[SEEN_SHAPE][index, name] for name in twins],
        ANCHOR: [own[REVISIT][index, name] for name in shared(REVISIT, anchors)],
    }
    for scenario in (*AFTER_RESTART, *IN_CONVERSATION):
        names = shared(scenario, [name for place, name in own[scenario] if place == index])
        values[scenario] = [own[scenario][index, name] for name in names]
    for scenario, added in stalls.items():
        names = shared(scenario, asked(scenario))
        values[stalls_in(scenario)] = [added[index, n] for n in names if (index, n) in added]
    return {name: Tally(len(ms), _short(math.fsum(ms))) for name, ms in values.items() if ms}


def _short(value: float) -> float:
    """A comment must be small, and give what its record gives."""
    return float(f"{value:.9g}")
