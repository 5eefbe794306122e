"""What a search's candidates cost for its traffic, and whether its choice was confirmed."""

from collections.abc import Sequence

from msgspec.structs import replace

from bench._analysis.stats.error_rate import ALPHA
from bench._decide.heard import priced_by
from bench._decide.network import Network
from bench._decide.prices import Prices
from bench._decide.run_costs import RunCosts
from bench._digest.digest import Digest
from bench._judge.bars import first_bar
from bench._judge.choosing import Contest, Recommendation
from bench._judge.traffic import TIME, Traffic
from bench._record.settings import Settings
from bench._workloads.tune.settings import Tune


def confirmed(run: Digest, settings: Settings) -> Recommendation | None:
    """Hold the search's choice against the baseline, in the rounds that had no part in choosing.

    Return None if nothing was chosen, or no such round was played.
    """
    chosen = next((variant for variant in run.measured if variant.chosen_after), None)
    if chosen is None:
        return None
    traffic, after = traffic_of(settings), chosen.chosen_after
    finalists = {variant.label: variant for variant in (run.measured[0], chosen)}
    allowed = [label for label, variant in finalists.items() if not first_bar(variant, traffic)]
    if allowed[1:] and not all(variant.rounds[after:] for variant in finalists.values()):
        return None
    fresh = (replace(v, rounds=v.rounds[after:], peaks=()) for v in finalists.values())
    later = replace(run, variants=tuple(fresh), rounds=run.rounds[after:], characters=())
    network = priced(later, allowed, traffic, settings.workload_as(Tune).traffic_lengths)
    return Contest(allowed, traffic.min_effect, had_rivals=True).choose(network)


def traffic_of(settings: Settings) -> Traffic:
    tune = settings.workload_as(Tune)
    return Traffic(
        repeat_rate=tune.repeat_rate,
        requests=tune.life_requests,
        max_memory_bytes=tune.max_memory_bytes,
        min_effect=settings.thresholds.min_effect,
        allow_differs=tune.allow_differs,
        by=tune.by,
    )


def priced(run: Digest, labels: Sequence[str], traffic: Traffic, lengths: Sequence[int]) -> Network:
    if traffic.by != TIME:
        (run,), _ = priced_by(traffic.by, [run])
    # Each look sets its own width, below.
    variants = {v.label: v.at(ALPHA) for v in run.measured if v.label in labels}
    return Prices([RunCosts.of(run, variants)], traffic, lengths or run.corpus_lengths).network
