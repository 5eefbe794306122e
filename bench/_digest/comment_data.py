"""A digest as text that survives being pasted, quoted and mailed."""

import base64
import itertools
import re
import textwrap
import zlib
from collections.abc import Iterator

import msgspec
from msgspec.structs import replace

from bench._api.errors import InputError
from bench._digest.digest import DIGEST_FORMAT, Digest
from bench._record.data import to_json

MARKER = b"---bench data "
MAX_INFLATED_BYTES = 8 << 20

# `>` is among the payload's characters because a reply quotes each line with it.
_BLOCK = re.compile(r"-{3}bench data (\d{1,9})-{3}([A-Za-z0-9+/=\s>]*)(-{3}end-{3})?")
_CELL_BORDER = re.compile(r"(?<!\\)\|")
_ASK_AGAIN = "Ask for the comment as `bench report --format markdown` wrote it."


def encode_digest(digest: Digest) -> str:
    payload = base64.b64encode(zlib.compress(to_json(digest), 9)).decode()
    return "\n".join(
        [f"---bench data {DIGEST_FORMAT}---", *textwrap.wrap(payload, 72), "---end---"]
    )


def find_digests(text: str, name: str) -> Iterator[Digest | InputError]:
    """Yield each digest in a text, or in its place what is wrong with it."""
    start = 0
    for block in _BLOCK.finditer(text):
        try:
            yield _with_rtf(_decode(block, name), text[start : block.start()])
        except InputError as error:
            yield error
        start = block.end()


def _with_rtf(digest: Digest, report: str) -> Digest:
    """The data of bench 0.1.0 has no RTF, but a table before it has one for each measured row."""
    if any(variant.rtf for variant in digest.variants):
        return digest
    lines = (_CELL_BORDER.split(line.strip("> \r")) for line in report.split("\n"))
    rows = itertools.dropwhile(lambda row: " RTF " not in row, lines)
    columns = next(rows, [])
    table = (
        dict(zip(columns, row, strict=False))
        for row in itertools.takewhile(lambda row: row[1:], rows)
    )
    cells = (row.get(" RTF ", "") for row in table if row.get(" scenario ", " novel ") == " novel ")
    found = [float(cell) for cell in cells if re.fullmatch(r" \d{1,6}\.?\d{0,9} ", cell)]
    if len(found) != len(digest.measured) or not all(found):
        return digest
    rtfs = {variant.label: rtf for variant, rtf in zip(digest.measured, found, strict=True)}
    return replace(
        digest, variants=tuple(replace(v, rtf=rtfs.get(v.label)) for v in digest.variants)
    )


def _decode(block: re.Match[str], name: str) -> Digest:
    version, payload, end = block.groups()
    if int(version) > DIGEST_FORMAT:
        raise InputError(
            f"{name} has data of format {version}, and this release reads up to {DIGEST_FORMAT}.",
            "Upgrade bench.",
        )
    if end is None:
        raise InputError(f"{name} has data that was cut short or edited.", _ASK_AGAIN)
    try:
        inflater = zlib.decompressobj()
        packed = base64.b64decode(re.sub(r"[\s>]", "", payload), validate=True)
        data = inflater.decompress(packed, MAX_INFLATED_BYTES + 1)
        if len(data) > MAX_INFLATED_BYTES:
            limit = f"{MAX_INFLATED_BYTES >> 20} MiB"
            raise InputError(f"{name} has data that unpacks to over {limit}.", _ASK_AGAIN)
        if not inflater.eof:  # Only at its end does zlib check its sum.
            raise ValueError("it is incomplete")
        return msgspec.json.decode(data, type=Digest)
    except (ValueError, zlib.error, msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"{name} has data that was damaged or edited.", _ASK_AGAIN) from error
