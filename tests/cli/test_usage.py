import os
import pty
import subprocess
import sys

import pytest

from bench._cli.main import main
from bench._plan import flag
from command import SMALL
from records import MIOPEN, write_run


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("run --backends rocm-miopn", "Did you mean `rocm-miopen`"),
        ("run --backends onnx[precison=int8]", "Did you mean `precision`"),
        ("run --backends onnx[precision=int4]", "one of fp32, fp16, int8"),
        ("run --backends cpu[threads=0]", "at least 1"),
        ("run --backends rocm[library=true]", "no option of rocm called `library`"),
        ("run --backends rocm[env.MIOPEN_USER_DB_PATH=x]", "--cache user"),
        ("run --backends cpu[python=nowhere]", "no Python at nowhere"),
        ("run --backends a=cpu,a=onnx", "Two backends are labelled"),
        ("run --backends synthetic", "cannot run the model `kokoro`"),
        ("run --model tone --backends synthetic[ms=nan]", "a number"),
        ("run --model kokorro", "Did you mean `kokoro`"),
        ("run --model tone --voice af_heart", "no option of tone called `voice`"),
        ("run --corpus shrot", "Did you mean `short`"),
        ("run --sweep thread=1,2", "Did you mean `threads`"),
        ("run --scenarios revist", "Did you mean `revisit`"),
        ("run --sentences 0", "above zero"),
        ("run --budget soon", "a time such as"),
        ("run --backend cpu", "try --backends"),
        ("run --config missing.toml", "Cannot read"),
        ("run --out /dev/null/run.jsonl", "Cannot write"),
        (f"run --out {'x' * 300}", "too long"),
        ("run --save-audio /dev/null/audio", "another place with --save-audio"),
        ("report missing.jsonl", "Cannot read missing.jsonl"),
        ("decide . --repeat-rate 30", "0.3 or 30%"),
        ("calibrate --only spkie", "Did you mean `spike`"),
    ],
)
def test_a_mistake_is_named_before_any_process_starts(line, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(subprocess.Popen, "__init__", lambda *a, **k: pytest.fail("work began"))
    monkeypatch.setattr("signal.signal", lambda *a: None)
    assert main(line.split()) == 2
    assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("notation", "text", "expected"),
    [
        (flag.SECONDS, "5m", 300),
        (flag.SECONDS, "1.5", 1.5),
        (flag.BYTES, "1.5GB", 3 << 29),
        (flag.BYTES, "800", 800 << 20),
        (flag.PERCENT, "3%", 0.03),
        (flag.SHARE, "30%", 0.3),
        (flag.SHARE, ".3", 0.3),
    ],
)
def test_quantities(notation, text, expected):
    assert notation.parse(text) == pytest.approx(expected)


@pytest.mark.parametrize(
    "line",
    [
        "--help",
        "report a.jsonl",
        "report a.jsonl --format html",
        "decide a.jsonl",
        "compare a.jsonl a.jsonl",
        f"run --model tone {SMALL}",
    ],
)
def test_no_runtime_is_imported_outside_a_worker(tmp_path, line):
    write_run(tmp_path / "a.jsonl", MIOPEN)
    command = [sys.executable, "-X", "importtime", "-m", "bench", *line.split()]
    log = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stderr
    imported = {entry.rpartition("|")[2].strip() for entry in log.splitlines()}
    assert "bench._cli.main" in imported
    assert not imported & {"torch", "onnx", "onnxruntime", "transformers", "kokoro"}
    assert line.startswith("run") or not imported & {"bench._runner", "bench._probes"}


def test_progress_on_a_terminal_shows_the_time_left(bench):
    ours, theirs = pty.openpty()
    command = [
        sys.executable,
        "-m",
        "bench",
        "run",
        "--model",
        "tone",
        *SMALL.split(),
        "--processes",
        "2",
    ]
    environment = os.environ | {"TERM": "xterm"}
    with subprocess.Popen(
        command, cwd=bench.folder, env=environment, stdout=subprocess.PIPE, stderr=theirs
    ) as run:
        os.close(theirs)
        drawn = b""
        with pytest.raises(OSError), os.fdopen(ours, "rb", buffering=0) as terminal:
            while block := terminal.read(4096):
                drawn += block
            raise OSError  # Linux ends a terminal with an error, macOS with an empty read.
        assert run.stdout.read().startswith(b"SYNTHETIC")
    assert b"Round 2 of 2" in drawn
    assert b" left" in drawn
