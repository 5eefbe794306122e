import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench._record.chunks import pack
from bench._record.events import Sample


def sample_of(chunks):
    fields = {"process": 0, "scenario": "novel", "sentence": "", "ms": 1e6}
    sample = Sample(**fields, output_length=1, output_rate=1, chunks=pack(chunks))
    return msgspec.json.decode(msgspec.json.encode(sample), type=Sample)


@given(st.lists(st.tuples(st.floats(0, 1e6), st.sampled_from([0, 1, 2400]))).map(sorted))
def test_every_chunk_comes_back_to_the_microsecond(chunks):
    arrivals = sample_of(chunks).arrivals
    assert [chunk.length for chunk in arrivals] == [length for _, length in chunks]
    assert [chunk.ms for chunk in arrivals] == pytest.approx([ms for ms, _ in chunks], abs=0.0011)


def test_a_long_stream_is_small_and_its_late_gap_is_derived():
    sample = sample_of([(n * 2.0 + 700 * (n > 900), 480) for n in range(1000)])
    assert sample.longest_wait_ms == 702
    assert len(msgspec.json.encode(sample)) < 5500
