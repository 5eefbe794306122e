from functools import cache, cached_property

import bench_corpora
import pytest

from bench import Output, Sentence
from bench._fidelity.speech import score
from bench_kokoro.config import SAMPLE_RATE
from bench_torch import heap
from fidelity.speaker import Speaker, Take


class Recording:
    """One sentence, each take of it rendered once."""

    def __init__(self, speaker, phonemes, **harmless):
        sentence = Sentence(phonemes, frozen={"kokoro": phonemes})
        self.take = cache(lambda **changes: speaker.say(sentence, Take(**changes)))
        self._harmless = harmless
        self.edges = speaker.word_edges(sentence)

    @cached_property
    def audio(self):
        """What faults are planted in. Like a backend's output, it has a seed of its own."""
        return self.take(seed=1, **self._harmless)

    @property
    def middle_word(self):
        """The start and end of a word of 0.2 s or more."""
        words = zip(self.edges[:-2], self.edges[1:-1], strict=True)
        whole = [(start, end) for start, end in words if end - start >= 0.2 * SAMPLE_RATE]
        return whole[len(whole) // 2]

    def score(self, audio, rate=SAMPLE_RATE):
        return score(Output(audio, rate), Output(self.take(seed=0), SAMPLE_RATE), None)


def phonemes(corpus, index):
    return bench_corpora._read(corpus)[index].frozen["kokoro"]


@pytest.fixture(scope="session")
def speaker():
    if heap.can_retain():
        heap.retain()  # A fifth of a rendering's time would go to page faults.
    return Speaker()


@pytest.fixture(scope="session")
def short(speaker):
    return Recording(speaker, phonemes("short", 3))


@pytest.fixture(scope="session")
def long(speaker):
    """Each take is costly, so one carries all the harmless changes at once."""
    text = phonemes("long", 8) + " " + phonemes("medium", 2)
    return Recording(speaker, text, pitch=1.0001, extra_frame=True)


@pytest.fixture(scope="session")
def other(speaker):
    """Says "Please fix it", whose last word is brief and unstressed."""
    return Recording(speaker, "plˈiz fˈɪks ɪt.")


@pytest.fixture(scope="session")
def untrained():
    return Recording(Speaker("random"), phonemes("short", 3))


@pytest.fixture(params=["short", "long"])
def speech(request):
    return request.getfixturevalue(request.param)
