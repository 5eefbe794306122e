"""What a reader must know about figures that came from servers."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from bench._analysis.grouping import VariantLog
from bench._record.header import Header


def server_notes(header: Header, logs: Sequence[VariantLog]) -> Iterator[str]:
    yield from (_failures(log) for log in logs if log.misses and log.status == "ok")
    measured = [log for log in logs if log.status == "ok"]
    servers = [log for log in measured if log.info.takes_text]
    if servers:
        unlike = ", unlike the other backends'" * (len(servers) < len(measured))
        yield f"A server has its own weights and voice, and its time includes HTTP and G2P{unlike}."
    if any(log.scores for log in servers) and header.settings.reference is None:
        first = f"`{servers[0].label}`"
        others = f", and other servers against {first}" * (len(servers) > 1)
        yield f"{first} is graded only against its own second rendering{others}."
    for log in servers:
        if any(t.evidence.details.get("marks_its_end") is False for t in log.evidence_events):
            yield (
                f"`{log.label}` ends its answers by closing the connection. Unless a WAV header "
                "gives the true length, a cut stream cannot be detected, and is timed as a fast "
                "answer. Have it send chunks or a Content-Length."
            )
    by_address = defaultdict(list)
    for log in servers:
        if log.info.device and log.info.device.is_external:
            by_address[log.info.device.address].append(f"`{log.label}`")
    if by_address:
        remedy = "restart it before a replay" if header.settings.replay else "--seed draws others"
        yield (
            "A server that was already running has no cold start or memory, need not be on the "
            f"hardware named here, and may have met these sentences before: {remedy}."
        )
    for labels in by_address.values():
        if len(labels) > 1:
            yield (
                f"{' and '.join(labels)} are one server, so a sentence is new only to whichever "
                "asks first. Their novel times can be too low."
            )


def _failures(log: VariantLog) -> str:
    misses = log.misses
    kinds = ", ".join(f"{kind} ({n:,})" for kind, n in Counter(m.kind for m in misses).items())
    return (
        f"{len(misses):,} of the {len(misses) + len(log.samples):,} requests to `{log.label}` "
        f"failed: {kinds}. Its times are of the rest. The first: {misses[0].reason}"
    )
