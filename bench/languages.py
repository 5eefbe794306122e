"""Languages are named by tags in lower case, such as "es" or "en-gb"."""

import re

__all__ = ["ENGLISH", "primary", "tag"]

ENGLISH = "en"


def tag(text: str) -> str:
    """Spell a code such as `pt_BR` as a tag, or raise `ValueError`."""
    spelt = text.strip().lower().replace("_", "-")
    if not re.fullmatch(r"[a-z]{2,3}(-[a-z0-9]{1,10}){0,4}", spelt):
        raise ValueError("give a code such as es, fr or en-gb")
    return spelt


def primary(language: str | None) -> str:
    """Return the language without its region: "pt" for "pt-br". None is taken for English."""
    return (language or ENGLISH).partition("-")[0]
