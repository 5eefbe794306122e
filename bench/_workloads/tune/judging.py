"""What a search's candidates cost for its traffic, and whether its choice was confirmed."""

import dataclasses
from collections.abc import Sequence

from msgspec.structs import replace

from bench._analysis.stats.error_rate import ALPHA
from bench._decide.heard import priced_by
from bench._decide.network import Network
from bench._decide.prices import Prices
from bench._decide.run_costs import RunCosts
from bench._digest.digest import Digest
from bench._judge.bars import first_bar
from bench._judge.choosing import NOT_ENOUGH, Contest, Recommendation
from bench._judge.judgement import Judgement
from bench._judge.traffic import TIME, Traffic
from bench._record.settings import Settings
from bench._workloads.standard.judging import Judge
from bench._workloads.tune.settings import Tune


class TuneJudge(Judge):
    def judgement(self, usual: Judgement, settings: Settings) -> Judgement:
        traffic = replace(traffic_of(settings), min_effect=usual.traffic.min_effect)
        label = _confirmed(usual.run, settings)
        reason = "it won the search" if label else f"{NOT_ENOUGH}: the search confirmed no choice"
        found = Recommendation(label, label, reason, [label] if label else [])
        chosen = {baseline.label: found for baseline in usual.run.measured[:1]}
        return dataclasses.replace(usual, traffic=traffic, chosen=chosen)


def winner(judgement: Judgement) -> str | None:
    return next((found.default for found in judgement.recommendations.values()), None)


def _confirmed(run: Digest, settings: Settings) -> str | None:
    """Hold the search's choice against the baseline, in the rounds that had no part in choosing.

    A baseline that qualifies stays, unless those show the choice to be cheaper.
    """
    traffic = traffic_of(settings)
    chosen = next((variant for variant in run.measured if variant.chosen_after), None)
    if chosen is None or first_bar(chosen, traffic):
        return None
    baseline, after = run.measured[0], chosen.chosen_after
    if chosen is baseline:
        return baseline.label
    if not chosen.rounds[after:]:
        return None
    if first_bar(baseline, traffic):
        return chosen.label
    fresh = (replace(v, rounds=v.rounds[after:], peaks=()) for v in (baseline, chosen))
    later = replace(run, variants=tuple(fresh), rounds=run.rounds[after:], characters=())
    labels = [baseline.label, chosen.label]
    network = priced(later, labels, traffic, settings.workload_as(Tune).traffic_lengths)
    found = Contest(labels, traffic.min_effect, had_rivals=True).choose(network)
    return baseline.label if baseline.label in found.best else found.default


def traffic_of(settings: Settings) -> Traffic:
    tune = settings.workload_as(Tune)
    return Traffic(
        repeat_rate=tune.repeat_rate,
        requests=tune.life_requests,
        max_memory_bytes=tune.max_memory_bytes,
        min_effect=settings.thresholds.min_effect,
        allow_differs=tune.allow_differs,
        allow_same_words=tune.allow_same_words,
        awaits_words=True,
        by=tune.by,
    )


def priced(run: Digest, labels: Sequence[str], traffic: Traffic, lengths: Sequence[int]) -> Network:
    if traffic.by != TIME:
        (run,), _ = priced_by(traffic.by, [run])
    # Each look sets its own width, below.
    variants = {v.label: v.at(ALPHA) for v in run.measured if v.label in labels}
    return Prices([RunCosts.of(run, variants)], traffic, lengths or run.corpus_lengths).network
