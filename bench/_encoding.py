"""Tells how a user's file is encoded. Every reader of such files asks here."""


def detect(data: bytes) -> tuple[str | None, str]:
    """Return the encoding, or None if the data is not text, and its media type."""
    import chardet

    found = chardet.detect(
        # chardet takes a log with many colour codes, or a short file with Ctrl-Z, for binary.
        data.replace(b"\x1b[", b"  ").replace(b"\x1a", b" "),
        max_bytes=max(len(data), 1),
        # With DOS and Mac code pages among the candidates, short Windows text is taken for them.
        encoding_era=chardet.EncodingEra.MODERN_WEB,
    )
    return found["encoding"], found["mime_type"] or ""
