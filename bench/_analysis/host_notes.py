"""Footnotes on what a backend is given, and on where its model runs."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from bench._analysis.grouping import VariantLog
from bench._analysis.heard import streams
from bench._analysis.lists import listed
from bench._api.output import VARIATION_DB
from bench._record.header import Header
from bench._record.scenarios import NOVEL


def text_notes(header: Header, measured: Sequence[VariantLog]) -> Iterator[str]:
    taking_text = [log for log in measured if log.info.takes_text]
    if 0 < len(taking_text) < len(measured):
        yield (
            f"Only the time of {_listed(taking_text)} includes turning text into the model's "
            "input. For the other backends that is not timed."
        )
    if whole := [log for log in taking_text if _could_have_streamed(log) and not streams(log)]:
        yield (
            f"The answers of {_listed(whole)} came whole, and not as a stream, so nothing can be "
            "heard until all is made."
        )
    if (
        header.peers
        and any(log.scores for log in taking_text[1:])
        and not header.settings.revisions
    ):
        yield (
            f"The audio of `{taking_text[0].label}` is taken to be right, and is the reference "
            f"for {_listed(taking_text[1:])}."
        )
    scores = (score for log in measured for score in log.scores)
    if widened := dict.fromkeys(s.variant for s in scores if VARIATION_DB in s.fidelity.measures):
        yield (
            "The audio varies from call to call, and the margins for "
            f"{', '.join(f'`{label}`' for label in widened)} were widened to allow for that. "
            "A small change, or one wrong word, can pass."
        )


def external_notes(measured: Sequence[VariantLog]) -> Iterator[str]:
    by_address = defaultdict(list)
    for log in measured:
        if log.info.device and not log.info.host.is_started_by_run:
            by_address[log.info.device.address or log.label].append(log)
    if by_address:
        yield (
            "A server that was already running has no cold start or memory, and need not be on "
            "the hardware named here."
        )
    for sharing in by_address.values():
        if len(sharing) > 1 and not all(log.cached.was_probed for log in sharing):
            yield (
                f"{_listed(sharing)} are one server, so a sentence is new only to whichever "
                "asks first. Their times for new sentences can be too low."
            )


def cache_warning(log: VariantLog) -> str | None:
    if (found := log.cached_answers) is None:
        return None
    of_all = f"of the {len(log.by_scenario[NOVEL]) + found.as_quick_as_repeats} new sentences"
    if not found.as_quick_as_repeats:
        return (
            f"An earlier run sent {found.sent_before} {of_all} to `{log.label}`. If it has a "
            "cache, its times for them are too low."
        )
    return (
        f"`{log.label}` has a cache, and answered {found.as_quick_as_repeats} {of_all} from it. "
        "Those are left out of its figures."
    )


def _could_have_streamed(log: VariantLog) -> bool:
    return any(sample.chunks and sample.audible is not None for sample in log.samples)


def _listed(logs: Sequence[VariantLog]) -> str:
    return listed([log.label for log in logs], most=len(logs))
