from types import SimpleNamespace

import pytest

from bench import Unavailable
from bench.forms import fitted_feeds
from bench_kokoro.onnx_form import feeds

FEEDS = feeds({"phonemes": "hˈI", "style": [0.5] * 256})


def declared(**types):
    ranks = {"speed": 1, "scales": 1}
    return [
        SimpleNamespace(name=name, type=f"tensor({kind})", shape=["n"] * ranks.get(name, 2))
        for name, kind in types.items()
    ]


def test_another_exports_names_and_types_are_fed():
    found = fitted_feeds(FEEDS, declared(tokens="int64", style="float16", speed="int32"))
    assert [value.dtype.name for value in found.values()] == ["int64", "float16", "int32"]
    assert found["tokens"].tolist() == FEEDS["input_ids"].tolist()
    assert list(fitted_feeds(FEEDS, declared(input_ids="int64", style="float"))) == [
        "input_ids",
        "style",
    ]


@pytest.mark.parametrize(
    "types",
    [{"input": "int64", "scales": "float"}, {"mel": "float", "style": "float", "speed": "float"}],
)
def test_another_models_file_is_refused(types):
    with pytest.raises(Unavailable, match="The file takes"):
        fitted_feeds(FEEDS, declared(**types))
