"""Between the rounds of `bench tune`: who is out, who has won, and when that is confirmed."""

import math
from collections.abc import Iterator, Mapping

from bench._analysis.comparison import times
from bench._analysis.grouping import VariantLog, group
from bench._analysis.stats.error_rate import at_early_look
from bench._decide.network import Network
from bench._digest.digest import Digest
from bench._digest.digesting import make_digest
from bench._judge.bars import first_bar
from bench._judge.traffic import Traffic
from bench._record.events import Chosen, Ending, Event, Finished
from bench._record.header import StoppingRule
from bench._record.record import Record
from bench._record.scenarios import NOVEL
from bench._workloads.standard.play import Fits, Player
from bench._workloads.tune.judging import priced, traffic_of
from bench._workloads.tune.settings import Tune

_CONFIRMING_ROUNDS = 4
_FAR_BEHIND = 1.5
"""A variant that costs this much more, and is slower on every sentence, needs no interval."""
_UNLIKELY = 1.5
"""In standard errors, so about one chance in fifteen. A choice needs less than a verdict does:
to prove that two near equals are near would take most of a search, and either would do."""


class TunePlayer(Player):
    def review(self, record: Record, rounds: int, fits: Fits) -> list[Event]:
        return review_search(record, rounds, fits)


def review_search(record: Record, rounds: int, fits: Fits) -> list[Event]:
    header, logs = record.header, group(record)
    run, measured = make_digest(record, logs), [log for log in logs if log.status == "ok"]
    playing = {log.label: log for log in measured if not log.finished}
    if not playing:
        return []
    traffic, baseline = traffic_of(header.settings), measured[0].label
    barred = dict(_barred(run, playing, traffic))
    confirming = min(_CONFIRMING_ROUNDS, len(header.plan.rounds) // 2)

    def finished(label: str, reason: Ending) -> Finished:
        if label in barred:
            return Finished(variant=label, rounds=rounds, reason="barred", detail=barred[label])
        return Finished(variant=label, rounds=rounds, reason=reason)

    if winner := next((log for log in measured if log.chosen_after), None):
        is_over = rounds >= (winner.chosen_after or 0) + confirming or winner.label in barred
        return [finished(label, "confirmed") for label in playing if is_over]

    eligible = [label for label in playing if label not in barred]
    if not eligible:
        return [finished(label, "barred") for label in playing]
    network = priced(run, eligible, traffic, header.settings.workload_as(Tune).traffic_lengths)
    leader = min(eligible, key=lambda label: _log_ratio(network, label, eligible[0]))
    rule, margin = header.plan.stopping or StoppingRule(), traffic.min_effect
    out = {
        label
        for label in eligible
        if _is_clear_loser(playing[label], playing[leader], network, rule, rounds, margin)
    }
    left = [label for label in eligible if label not in out]
    if rounds >= rule.first_look:
        left = [label for label in left if _may_win(label, leader, network, margin)]
    next_rounds = [[*{baseline, *left}], *[[*{baseline, leader}]] * confirming]
    events: list[Event] = []
    if len(left) == 1 or rounds + confirming >= len(header.plan.rounds) or not fits(next_rounds):
        events, left = [Chosen(variant=leader, rounds=rounds)], [leader]
    staying = {baseline, *left} if left != [baseline] else set()
    leaving = (label for label in playing if label not in staying)
    return [
        *events,
        *(finished(label, "slower" if label in out else "runner-up") for label in leaving),
    ]


def _barred(
    run: Digest, playing: Mapping[str, VariantLog], traffic: Traffic
) -> Iterator[tuple[str, str]]:
    for variant in (variant for variant in run.measured if variant.label in playing):
        if bar := first_bar(variant, traffic):
            yield variant.label, bar.why


def _log_ratio(network: Network, label: str, other: str) -> float:
    return found.mean if (found := network.ratio(label, other)) else 0.0


def _may_win(label: str, leader: str, network: Network, min_effect: float) -> bool:
    """Whether it has a fair chance of being better than the leader by a margin that matters."""
    found = network.ratio(label, leader)
    if not (found and found.interval):
        return True
    return found.mean - _UNLIKELY * found.error < -math.log1p(min_effect)


def _is_clear_loser(
    log: VariantLog,
    leader: VariantLog,
    network: Network,
    rule: StoppingRule,
    rounds: int,
    min_effect: float,
) -> bool:
    if not (found := network.ratio(log.label, leader.label, alpha=at_early_look(rule, rounds))):
        return False
    own, best = times(log, NOVEL), times(leader, NOVEL)
    pairs = [ms / best[key] for key, ms in own.items() if key in best]
    if found.ratio > _FAR_BEHIND and len(pairs) > 1 and min(pairs) > _FAR_BEHIND**0.5:
        return True
    return rounds >= rule.first_look and found.verdict(min_effect) == "slower"
