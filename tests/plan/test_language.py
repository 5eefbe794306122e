"""Which language a run has, and which sentences."""

import pytest
from msgspec.structs import replace

from bench import InputError
from bench._analysis.latency import length_class
from bench._corpus.readers.prose import split_sentences
from bench._decide.populations import by_population
from bench._digest.digesting import make_digest
from bench._judge.comparing import compare_runs
from bench._plan.choices import parse_choices
from bench._plan.setup import set_up
from bench._record.settings import Settings
from bench._registry import Registry
from simulated import Behaviour, simulate


def set_up_for(model="kokoro", voice=None, backend="onnx", **given):
    options = {"voice": voice} if voice else {}
    settings = Settings.of(
        model=model, model_options=options, backends=parse_choices(backend), quick=True, **given
    )
    return set_up(settings, Registry.discover())


@pytest.mark.parametrize(
    ("given", "language", "corpus", "said"),
    [
        ({}, "en-us", "short", ""),
        ({"voice": "ff_siwis"}, "fr-fr", "fr", ""),
        ({"voice": "bf_emma", "language": "en"}, "en-gb", "short", ""),
        ({"corpus": "ja"}, "ja", "ja", "with an accent"),
        ({"voice": "ef_dora", "corpus": "long"}, "es", "long", "are read as `es`"),
        ({"model": "piper", "voice": "it_IT-paola-medium"}, "it-it", "it", ""),
        ({"model": "piper", "voice": "de_DE-thorsten-low"}, "de-de", "short", "Give your own"),
        ({"model": "served", "backend": "server[url=http://127.0.0.1:9]"}, None, "short", ""),
    ],
)
def test_the_language_and_the_corpus_follow_each_other(given, language, corpus, said):
    setup = set_up_for(**given)
    assert (setup.language, setup.corpus.name) == (language, corpus)
    assert said in " ".join(setup.corpus.account())
    assert bool(said) == bool(setup.corpus.conflicts)


def test_the_warm_up_is_in_the_language_and_is_never_timed():
    setup = set_up_for(language="zh")
    assert [sentence.text for sentence in setup.reserved.sentences][1] == "听得见吗？"
    assert len(setup.corpus.sentences) == 24


def test_what_cannot_be_spoken_is_refused_before_any_work(tmp_path):
    (tmp_path / "ru.txt").write_text("Сегодня тепло.\nЗавтра будет дождь.\n", encoding="utf-8")
    for given, said in [
        ({"corpus": str(tmp_path / "ru.txt")}, "are Cyrillic, but it is read as `en-us`"),
        ({"language": "de"}, "does not speak `de`"),
        ({"model": "piper", "language": "fr"}, "speaks only `en-us`"),
    ]:
        with pytest.raises(InputError, match=said):
            set_up_for(**given)


def test_runs_in_different_languages_are_neither_pooled_nor_compared():
    run = make_digest(simulate({"a": Behaviour()}))
    old, british, spanish = (replace(run, language=tag) for tag in (None, "en-gb", "es"))
    assert by_population([old, british, spanish]) == [[old, british], [spanish]]
    with pytest.raises(InputError, match="languages differ"):
        compare_runs(old, spanish, 0.03)


def test_lengths_and_sentences_follow_the_script():
    assert [length_class(25, language) for language in ("es", "zh")] == ["short", "medium"]
    for sentences in (
        ["La Sra. Ruiz llegó.", "¿Quién llamó?", "¡Nadie!"],
        ["Il dit : « Entrez ! »", "Mme Roy entra."],
        ["आज ठंड है।", "कल बारिश होगी।"],
    ):
        assert split_sentences(" ".join(sentences)) == sentences
