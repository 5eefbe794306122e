"""Settles a run's language, and the sentences that go with it."""

import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

from bench._api.errors import InputError
from bench._api.options import Options
from bench._api.specs import ModelSpec
from bench._corpus.corpus import Corpus, load_corpus, warm_up_of
from bench._corpus.readers.reading import sample
from bench._record.settings import Settings
from bench._registry import Registry
from bench.languages import ENGLISH, primary

# As the names of their characters begin in Unicode.
_SCRIPTS = dict.fromkeys(("en", "es", "fr", "it", "pt", "de", "nl", "pl"), ("LATIN",)) | {
    "hi": ("DEVANAGARI",),
    "ja": ("HIRAGANA", "KATAKANA", "CJK"),
    "zh": ("CJK",),
    "ru": ("CYRILLIC",),
    "uk": ("CYRILLIC",),
}
_ENGLISH_WORDS = {"the", "and", "of", "you", "your", "that", "with", "this", "it", "for", "are"}
_ENGLISH_SHARE = 0.06
_HOPELESS_SHARE, _NOTABLE_SHARE = 0.95, 0.2


@dataclass(frozen=True)
class Text:
    language: str | None
    """None if nothing says, as with servers and the user's own sentences."""
    name: str
    corpus: Corpus
    """Its `conflicts` say where it or the voice disagrees with the language."""
    reserved: Corpus
    written_in: str | None
    """The corpus's own language, if it names one or is plainly English."""


def choose_text(
    settings: Settings, model: ModelSpec, options: Options, usual: str, registry: Registry
) -> Text:
    """`usual` is the corpus for English. Another language has its own, if one is installed."""
    named = registry.corpora.get(settings.text.corpus or "")
    asked = settings.text.language or (named.language if named and named.warm_up else None)
    of_voice = model.voice_language(options, asked) if model.voice_language else None
    # The voice knows the region, unless the user names one.
    is_refined = of_voice and asked == primary(of_voice)
    language = of_voice if is_refined else asked or of_voice
    own = registry.corpora.get(primary(language))
    name = settings.text.corpus or (own.name if own else usual)
    layout = (settings.text.corpus_format, settings.text.text_column, settings.text.encoding)
    corpus = load_corpus(name, registry, *layout)
    remarks = []
    if language and of_voice and primary(of_voice) != primary(language):
        remarks.append(
            f"The voice is for `{of_voice}`, so it will speak `{language}` with an accent."
        )
    written = getattr(registry.corpora.get(name), "language", None)
    if language and written and primary(written) != primary(language):
        remarks.append(
            f"The sentences of `{name}` are in `{written}`, but are read as `{language}`. "
            "Give your own with --corpus."
        )
    remarks += _of_scripts(corpus, language) if language else ()
    reserved = (
        warm_up_of(own) if own and own.warm_up else load_corpus(model.warm_up_corpus, registry)
    )
    written = written or (ENGLISH if _is_english(corpus) else None)
    return Text(language, name, replace(corpus, conflicts=tuple(remarks)), reserved, written)


def _is_english(corpus: Corpus) -> bool:
    words = " ".join(s.text[:200] for s in sample(corpus.sentences)).lower().split()
    return sum(word in _ENGLISH_WORDS for word in words) > _ENGLISH_SHARE * len(words)


def _of_scripts(corpus: Corpus, language: str) -> Iterator[str]:
    if not (expected := _SCRIPTS.get(primary(language))):
        return
    text = "".join(sentence.text[:200] for sentence in sample(corpus.sentences))
    letters = filter(str.isalpha, unicodedata.normalize("NFKC", text))
    scripts = Counter(unicodedata.name(letter, "?").partition(" ")[0] for letter in letters)
    others = Counter(
        {script: n for script, n in scripts.items() if not script.startswith(expected)}
    )
    if (share := others.total() / max(1, scripts.total())) < _NOTABLE_SHARE:
        return
    script = others.most_common(1)[0][0].lower().replace("cjk", "Chinese").capitalize()
    cause = (
        f"{share:.0%} of the letters in {corpus.name} are {script}, but it is read as `{language}`."
    )
    remedy = "Name its language with --language, or give a voice for it."
    is_frozen = corpus.is_private and all(sentence.frozen for sentence in corpus.sentences)
    if share >= _HOPELESS_SHARE and corpus.is_private and not is_frozen:
        raise InputError(cause, remedy)
    yield f"{cause} {remedy}"
