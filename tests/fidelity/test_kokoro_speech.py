"""Faults and harmless changes, planted in real speech."""

import itertools
import re

import numpy as np
import pytest

from bench import Output
from bench._fidelity.clip import describe
from bench._fidelity.speech import score
from fidelity import edits

RATE = 24_000


def verdict(fidelity):
    return fidelity.grade, *fidelity.deviations


def test_the_long_sentence_lasts_twenty_seconds(long):
    assert len(long.audio) >= 20 * RATE


@pytest.mark.parametrize("sentence", ["short", "long"])
def test_another_seed_matches(request, sentence):
    speech = request.getfixturevalue(sentence)
    fidelity = speech.score(speech.take(seed=1))
    assert verdict(fidelity) == ("matches",)
    assert 0.98 < fidelity.measures["correlation"] < 1


def test_ten_seeds_match_each_other(short):
    takes = [Output(short.take(seed=seed), RATE) for seed in range(10)]
    grades = {score(a, b, None).grade for a, b in itertools.permutations(takes, 2)}
    assert grades == {"matches"}


def test_pitch_drift_matches(short):
    assert verdict(short.score(short.take(seed=2, pitch=1.0001))) == ("matches",)


def test_an_extra_predicted_frame_matches(short):
    audio = short.take(seed=2, extra_frame=True)
    assert len(audio) == len(short.audio) + 600
    assert verdict(short.score(audio)) == ("matches",)


def test_drift_and_an_extra_frame_ruin_only_the_waveform_correlation(long):
    fidelity = long.score(long.audio)
    assert len(long.audio) == len(long.take(seed=0)) + 600
    assert verdict(fidelity) == ("matches",)
    assert fidelity.measures["correlation"] < 0.7
    assert fidelity.measures["spectral_correlation"] > 0.99


def test_a_spliced_frame_matches(speech):
    assert verdict(speech.score(edits.with_spliced_frame(speech.audio))) == ("matches",)


def test_a_delay_between_two_analysis_frames_matches(short):
    assert verdict(short.score(np.pad(short.audio, (75, 0)))) == ("matches",)


@pytest.mark.parametrize(("factor", "named"), [(1.5, "gain +3.5 dB"), (0.5, "gain -6.0 dB")])
def test_gain_is_close(speech, factor, named):
    assert verdict(speech.score(speech.audio * factor)) == ("close", named)


def test_trailing_padding_is_close(short):
    assert verdict(short.score(np.pad(short.audio, (0, 10 * RATE)))) == ("close", "length +10.00 s")


def test_trimmed_silence_is_close(short):
    first, last = np.flatnonzero(abs(short.audio) > 0.001)[[0, -1]]
    removed_s = (len(short.audio) - (last - first)) / RATE
    named = f"length -{removed_s:.2f} s (silence trimmed)"
    assert verdict(short.score(short.audio[first:last])) == ("close", named)


def test_a_loud_click_does_not_match(speech):
    audio = speech.audio.copy()
    audio[abs(audio).argmax()] *= 2
    assert any(deviation.startswith("peak +") for deviation in speech.score(audio).deviations)


def test_another_sample_rate_is_close(short):
    count = len(short.audio) * 2 // 3
    resampled = np.fft.irfft(np.fft.rfft(short.audio), count) * 2 / 3
    fidelity = short.score(resampled, 16_000)
    assert verdict(fidelity) == ("close", "sampled at 16000 Hz, not 24000")
    assert fidelity.measures["correlation"] > 0.95
    assert fidelity.measures["length_ratio"] == pytest.approx(1)


def test_a_mislabelled_sample_rate_is_another_rendering_at_best(short):
    assert short.score(short.audio, 22_050).grade in ("differs", "broken")


@pytest.mark.parametrize("snr_db", [40, 25])
def test_mild_noise_is_named(speech, snr_db):
    grade, deviation = verdict(speech.score(edits.with_noise(speech.audio, snr_db)))
    assert grade == "close"
    assert int(re.fullmatch(r"noise at (.*) dB", deviation)[1]) == pytest.approx(-snr_db, abs=3)


@pytest.mark.parametrize("snr_db", [10, 0, -20])
def test_loud_noise_is_broken(speech, snr_db):
    grade, deviation = verdict(speech.score(edits.with_noise(speech.audio, snr_db)))
    assert grade == "broken"
    assert deviation.startswith("drowned in noise")


def test_silence_is_broken(speech):
    assert verdict(speech.score(speech.audio * 0)) == ("broken", "silent")


def test_one_nan_is_broken(speech):
    audio = speech.audio.copy()
    audio[len(audio) // 2] = np.nan
    assert verdict(speech.score(audio)) == ("broken", "not finite")


@pytest.mark.parametrize("drop", [edits.cut, edits.silenced])
@pytest.mark.parametrize("sentence", ["short", "long", "other"])
def test_a_dropped_last_word_is_broken(request, sentence, drop):
    speech = request.getfixturevalue(sentence)
    audio = drop(speech.audio, speech.edges[-2], len(speech.audio))
    grade, deviation = verdict(speech.score(audio))
    assert grade == "broken"
    assert deviation.startswith("speech missing")


@pytest.mark.parametrize("fault", ["cut", "silenced", "replaced"])
def test_a_faulty_middle_word_is_broken_and_located(speech, other, fault):
    start, end = speech.middle_word
    donor = [other.audio] if fault == "replaced" else []
    grade, deviation = verdict(
        speech.score(getattr(edits, fault)(speech.audio, start, end, *donor))
    )
    assert grade == "broken"
    assert start / RATE - 0.3 < float(re.search(r"near (.*) s", deviation)[1]) < end / RATE + 0.1


def test_another_sentence_is_broken(speech, other):
    assert speech.score(other.audio).grade == "broken"


def test_other_speech_of_the_same_length_is_broken(speech, long):
    audio = np.roll(long.audio, len(long.audio) // 2)[: len(speech.audio)]
    assert verdict(speech.score(audio)) == ("broken", "other speech")


def test_other_speech_as_noise_excuses_nothing(short, other):
    padded, reference = short.take(seed=2, padded=True), short.take(seed=0)
    fidelity = score(Output(padded, RATE), Output(reference, RATE), Output(other.audio, RATE))
    assert fidelity.grade == "differs"


def test_an_erratic_reference_widens_the_margins(short):
    erratic, reference = Output(short.take(speed=1.2), RATE), Output(short.take(seed=0), RATE)
    assert score(erratic, reference, None).grade == "differs"
    assert score(erratic, reference, erratic).grade == "matches"


@pytest.mark.parametrize("change", ["padded", "disable_complex"])
def test_an_approximate_decoder_differs(short, change):
    assert short.score(short.take(seed=2, **{change: True})).grade == "differs"


@pytest.mark.parametrize("sentence", ["short", "long"])
def test_the_community_onnx_file_is_only_too_loud(request, sentence):
    pytest.importorskip("onnxruntime")
    speech = request.getfixturevalue(sentence)
    fidelity = speech.score(speech.take(onnx="fp32"))
    gain = fidelity.measures["gain_db"]
    assert verdict(fidelity) == ("close", f"gain {gain:+.1f} dB")
    assert gain == pytest.approx(3.1, abs=0.3)


def test_its_quantized_file_is_not_broken(short):
    pytest.importorskip("onnxruntime")
    assert short.score(short.take(onnx="int8")).grade in ("close", "differs")


def test_random_weights_match_themselves_across_seeds(untrained):
    first, second = (Output(untrained.take(seed=seed), RATE) for seed in (0, 1))
    assert verdict(score(first, second, None)) == ("matches",)


def clicks(audio, seams=()):
    return [(c.place, c.at_s) for c in describe(Output(audio, RATE), "", "", seams).clicks]


def test_clean_speech_has_no_click_wherever_it_is_cut(speech):
    assert clicks(speech.audio, range(480, len(speech.audio), 480)) == []


def test_clicks_are_placed(short):
    audio, seam = short.audio.copy(), short.middle_word[0] + RATE // 10
    for start in (RATE // 10, seam, len(audio) - 6):
        audio[start : start + 6] += 0.3
    places, times = zip(*clicks(audio, [seam]), strict=True)
    assert places == ("silence", "seam", "end")
    assert times == pytest.approx([0.1, seam / RATE, len(audio) / RATE], abs=0.002)
