"""What a function may return, and how it is found and given its options."""

import sys
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest

from bench import AllocatorPeaks, Device, InputError, Unavailable
from own_code import Loaded, as_a_worker, write

WANTED = np.arange(-64, 64) / 128
PRELUDE = """
import array, asyncio, io, time, types, wave
import numpy as np
x = (np.arange(-64, 64) / 128).astype("f4")
pcm = (x * 32768).astype("<i2")

def wav(samples=pcm):
    file = io.BytesIO()
    with wave.open(file, "wb") as out:
        out.setparams((1, 2, 8000, 0, "NONE", ""))
        out.writeframes(samples.tobytes())
    return file.getvalue()
"""


@pytest.fixture
def load(tmp_path):
    def loaded(source, options="", call="tts.py:speak"):
        write(tmp_path, "tts.py", source)
        return Loaded(f"function[call={call},{options}]")

    with as_a_worker(tmp_path):
        yield loaded


def doing(body, kind="def"):
    return f"{PRELUDE}\n{kind} speak(text):\n    {body}"


@pytest.mark.parametrize(
    "body",
    [
        "return x, 8000",
        "return 8000, x",
        "return [x, np.int64(8000)]",
        "return x.astype('f8'), 8000.0",
        "return x.astype('f2'), 8000",
        "return x.tolist(), 8000",
        "return [x], 8000",
        "return x[None], 8000",
        "return x[None, :, None], 8000",
        "return np.stack([x * 2, x * 0]), 8000",
        "return np.stack([x * 2, x * 0], axis=1), 8000",
        "return pcm, 8000",
        "return pcm.tolist(), 8000",
        "return pcm.astype('i4') << 16, 8000",
        "return (x * 128 + 128).astype('u1'), 8000",
        "return array.array('h', pcm), 8000",
        "return pcm.tobytes(), 8000",
        "return wav()",
        "return bytearray(wav())",
        "return io.BytesIO(wav())",
        "return {'audio': x[None], 'sampling_rate': 8000}",
        "return types.SimpleNamespace(samples=x.tolist(), sample_rate=8000)",
        "return [(x[:9], 8000), (x[9:], 8000)]",
        "return iter([x[:9], x[9:]]), 8000",
        "yield x[:9], 8000; yield pcm[9:], 8000",
        "yield wav(pcm[:9]); yield wav(pcm[9:])",
        "yield from (wav()[at : at + 7] for at in range(0, 400, 7))",
        "yield pcm.tobytes()[:9], 8000; yield pcm.tobytes()[9:], 8000",
        "part = x[:64].copy(); yield part, 8000; part[:] = x[64:]; yield part, 8000",
        "import torch; return torch.tensor(x, requires_grad=True)[None], torch.tensor(8000)",
        "import torch; return [torch.tensor(x).bfloat16()], 8000",
        "import torch; yield torch.tensor(pcm), 8000",
    ],
)
def test_every_way_of_giving_audio_gives_the_same_samples(load, body):
    output = load(doing(body))()
    assert (output.values.tolist(), output.rate) == (WANTED.tolist(), 8000)


@pytest.mark.parametrize(
    "body", ["return x", "return x.tolist()", "return pcm.tobytes()", "yield x", "return x, 8000"]
)
def test_rate_is_for_samples_that_come_without_one(load, body):
    output = load(doing(body), "rate=16000")()
    assert output.values.tolist() == WANTED.tolist()
    assert output.rate == (8000 if "8000" in body else 16000)


@pytest.mark.parametrize(
    "body",
    [
        "await asyncio.sleep(0.001); return x, 8000",
        "yield x[:9], 8000; await asyncio.sleep(0.001); yield x[9:], 8000",
        "t = asyncio.current_task(); yield x[:9], 8000; "
        "assert t is asyncio.current_task(); yield x[9:], 8000",
    ],
)
def test_async_functions_and_generators_work_again_and_again(load, body):
    speak = load(doing(body, "async def"))
    assert [speak().values.tolist() for _ in range(3)] == [WANTED.tolist()] * 3


def test_an_async_generators_error_is_not_taken_for_its_end(load):
    with pytest.raises(ZeroDivisionError):
        load(doing("yield x, 8000; 1 / 0", "async def"))()


@pytest.mark.parametrize("kind", ["def", "async def"])
def test_each_chunk_is_timed_as_it_comes_and_an_empty_one_is_no_audio(load, kind):
    body = "yield x[:0], 8000; time.sleep(0.02); yield x, 8000; time.sleep(0.02); yield x, 8000"
    speak = load(doing(body, kind))
    speak()
    first, second = speak.result["chunks_ms"]
    assert first >= 20
    assert second - first >= 20


@pytest.mark.parametrize(
    "result",
    [
        "Lazy(), 8000",
        "[(Lazy(), 8000)]",
        "[{'audio': Lazy(), 'rate': 8000}]",
        "[Lazy()], 8000",
        "iter([Lazy()]), 8000",
        "[(ByInterface(), 8000)]",
    ],
)
def test_a_lazy_array_is_read_on_the_clock_however_it_is_wrapped(load, result):
    source = f"""
import time, numpy
values = numpy.zeros(800)
class Lazy:
    def __array__(self, *arguments, **keywords):
        time.sleep(0.03)
        return values
class ByInterface:
    __array_interface__ = property(lambda self: Lazy().__array__().__array_interface__)
def speak(text):
    return {result}
"""
    speak = load(source)
    assert speak().values.size == 800
    assert speak.result["ms"] >= 30


def test_the_move_to_the_host_is_on_the_clock_and_the_conversion_is_not(load):
    source = """
        import numpy as np
        steps = []

        class Tensor:
            def detach(self): return self
            def cpu(self): steps.append("to the host"); return self
            def is_floating_point(self): return False
            def numpy(self): steps.append("converted"); return np.ones(9, "i2")

        def speak(text): return Tensor(), 8000
    """
    deferred = load(source).engine.synthesize("Hello.")
    assert sys.modules["tts"].steps == ["to the host"]
    assert deferred.convert().values.size == 9


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ("pass", "It gave None, which is not audio"),
        ("return text", "of type `str`"),
        ("return x, 8000, text", "a tuple of (ndarray, int, str)"),
        ("return x, text", "a tuple of (ndarray, str)"),
        ("return x", "without their rate"),
        ("return x, 2.5", "2.5 as the sample rate"),
        ("return x, float('nan')", "nan as the sample rate"),
        ("return x.reshape(4, -1), 8000", "shape (4, 32)"),
        ("return x > 0, 8000", "an array of bool"),
        ("return [x, x[:9]], 8000", "a list of (ndarray, ndarray)"),
        ("return {'speech': x}", "of type `dict`"),
        ("return pcm.tobytes()", "not WAV"),
        ("return b'ID3' + pcm.tobytes()", "MP3"),
        ("return wav()[:-20]", "shorter than its header says"),
        ("return b''", "no audio"),
        ("yield from ()", "yielded no audio"),
        ("yield None", "It gave None"),
    ],
)
def test_a_wrong_result_is_named_and_a_right_one_shown(load, body, said):
    with pytest.raises(InputError) as refusal:
        load(doing(body))("My secret.")
    assert said in refusal.value.cause
    assert "24000" in refusal.value.remedy
    assert "secret" not in str(refusal.value)


def test_chunks_must_share_a_rate(load):
    with pytest.raises(InputError, match="differ in sample rate"):
        load(doing("yield x, 8000; yield x, 16000"))()


@pytest.mark.parametrize(
    ("parameter", "typed", "wanted"),
    [
        ("v=None", "2", 2),
        ("v=None", ".5", 0.5),
        ("v=None", "False", False),
        ("v=None", "none", None),
        ("v=None", "007", "007"),
        ("v=None", "en-us", "en-us"),
        ("v=None", '"[1, 2]"', [1, 2]),
        ("v=1", "1.5", 1.5),
        ("v=1.0", "2", 2.0),
        ("v='a'", "2", "2"),
        ("v=True", "off", False),
        ("v=Path()", "a", Path("a")),
        ("v: str", "true", "true"),
        ("v: float = 1", "2", 2.0),
        ("v: 'float | None' = None", "2", 2.0),
        ("v: Optional[str] = 'a'", "none", None),
        ("*, v: Path | None", "a", Path("a")),
        ("**others", "2", 2),
    ],
)
def test_an_option_arrives_with_the_type_that_its_parameter_expects(load, parameter, typed, wanted):
    source = f"""
        from pathlib import Path
        from typing import Optional
        seen = {{}}
        def speak(text, {parameter}):
            seen.update(locals(), **locals().get("others", {{}}))
            return [0.0], 8000
    """
    load(source, f"v={typed}")()
    assert repr(sys.modules["tts"].seen["v"]) == repr(wanted)


CLASSES = """
    calls = []

    class Speaker:
        def __init__(self, model_file, threads=1):
            calls.append((model_file, threads))

        def __call__(self, text, speed=1.0):
            calls.append((text, speed))
            return [0.0], 8000

        say = __call__

    class Mute: pass
    def speak(text, speed: float = 1): pass
    def deaf(): pass
    number = 1
"""


@pytest.mark.parametrize("name", ["Speaker", "Speaker.say"])
def test_a_class_is_made_once_and_each_option_goes_where_it_is_named(load, name):
    speak = load(CLASSES, "model-file=a.pt,speed=2", f"tts.py:{name}")
    speak("One.")
    speak("Two.")
    assert sys.modules["tts"].calls == [("a.pt", 3), ("One.", 2.0), ("Two.", 2.0)]


@pytest.mark.parametrize(
    ("call", "options", "said"),
    [
        ("tts.py", "", "tts.py:speak"),
        ("ttz.py:speak", "", "There is no file"),
        ("tts.py:speak", "folder=nowhere", "`folder` does not exist"),
        ("tts.py:spek", "", "`tts.py` has no `spek`. Did you mean `speak`?"),
        ("tts.py:number", "", "not a function or a class"),
        ("tts.py:Mute", "", "`__call__(self, text)`"),
        ("tts.py:deaf", "", "cannot be given the text"),
        ("tts.py:Speaker", "", "needs `model_file`"),
        ("tts.py:speak", "sped=2", "no keyword `sped`. It takes `speed`."),
        ("tts.py:speak", "speed=fast", "It takes a number."),
    ],
)
def test_a_mistake_in_the_item_is_explained(load, call, options, said):
    with pytest.raises(InputError) as refusal:
        load(CLASSES, options, call)
    assert said in str(refusal.value)


def test_a_missing_package_points_to_another_environment(load):
    with pytest.raises(Unavailable, match=r"'absent_tts'.*`python=`"):
        load("import absent_tts")


@pytest.mark.parametrize(
    ("call", "imports"),
    [
        ("app/my-tts.py", "from voice import LENGTH"),
        ("app/bench.py", "from app.voice import LENGTH"),
        ("pack/api.py", "from .voice import LENGTH"),
        ("pack.api", "from .voice import LENGTH"),
    ],
)
def test_code_finds_its_neighbours_and_its_files_in_its_folder(load, tmp_path, call, imports):
    source = f"""
        import argparse
        {imports}
        argparse.ArgumentParser().parse_args()
        def speak(text): return [0.0] * LENGTH, int(open("rate.txt").read())
    """
    write(tmp_path, f"checkout/{call}" if call.endswith(".py") else "checkout/pack/api.py", source)
    write(tmp_path, "checkout/rate.txt", "8000")
    write(tmp_path, "checkout/pack/__init__.py", "")
    for package in ("app", "pack"):
        write(tmp_path, f"checkout/{package}/voice.py", "LENGTH = 7")
    output = load("", "folder=checkout", f"{call}:speak")()
    assert (output.values.size, output.rate) == (7, 8000)


def test_the_evidence_follows_the_code_and_not_its_place(tmp_path):
    def settings(folder, voice):
        write(folder, "tts.py", "import voice\ndef speak(text, speed=1): pass")
        write(folder, "voice.py", voice)
        with as_a_worker(folder):
            return Loaded("function[call=tts.py:speak,speed=2]").engine.evidence().settings

    here, there = settings(tmp_path / "a", "N = 1"), settings(tmp_path / "b", "N = 1")
    assert here == there != settings(tmp_path / "c", "N = 2")
    assert (here["call"], here["speed"]) == ("tts.py:speak", "2")


def test_a_gpu_is_waited_for_and_measured_from_its_first_use(load):
    speak, reserved = load(doing("return x, 8000")), [0, 0]
    cuda = mock.Mock(
        is_initialized=lambda: any(reserved),
        device_count=lambda: 2,
        max_memory_reserved=reserved.__getitem__,
        memory_reserved=reserved.__getitem__,
        max_memory_allocated=lambda index: reserved[index] // 2,
        get_device_properties=lambda index: SimpleNamespace(name="Card", major=9, minor=0),
    )
    torch = SimpleNamespace(cuda=cuda, version=SimpleNamespace(hip=None))
    with mock.patch.dict(sys.modules, torch=torch):
        speak()
        assert (cuda.mock_calls, speak.result["allocator"]) == ([], None)
        assert speak.engine.check() == Device("cpu")
        reserved[1] = 800
        speak()
        assert cuda.synchronize.mock_calls == [mock.call(1)] * 2
        assert speak.result["allocator"] == AllocatorPeaks(400, 800)
        assert speak.engine.check() == Device("cuda", "Card", "sm_90", 1)


def test_a_profile_of_torch_code_has_its_operators_within_its_functions(load):
    source = """
        import torch
        def vocode(): return torch.conv1d(torch.ones(1, 32, 4000), torch.ones(1, 32, 9))
        def speak(text): return vocode(), 8000
    """
    spans = load(source).engine.profile(["One."])
    (stage,) = (span for span in spans if span.name == "vocode")
    (operator,) = (span for span in spans if span.name == "aten::conv1d")
    assert (stage.kind, operator.kind) == ("stage", "operator")
    assert stage.duration_us >= operator.duration_us
