"""What a person in a conversation would notice."""

_NOTICED_MS = 50
_SLOW_TO_STOP = 1.5
"""Times the wait for a reply that interrupts nothing."""


def pauses_noticeably(stall_ms: float | None) -> bool:
    return stall_ms is not None and stall_ms > _NOTICED_MS


def is_slow_to_stop(reply_ms: float | None, interrupting_ms: float | None) -> bool:
    if not (reply_ms and interrupting_ms):
        return False
    return interrupting_ms > _SLOW_TO_STOP * reply_ms + _NOTICED_MS
