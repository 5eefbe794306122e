import socket

import pytest

from bench._record.privacy import Scrubber
from command import SMALL


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('File "/home/alice/x/model.py", line 3', 'File "model.py", line 3'),
        (r"at C:\Users\alice\lib.dll now", "at lib.dll now"),
        (
            "see https://bob:pw@pytorch.org/a/b/?token=1 now",
            "see https://<redacted>@pytorch.org/a/b/ now",
        ),
        ("with hf_abcdefghijklmnopqrstu", "with <redacted>"),
        ("GPU-8f3c9a2e-1111-2222", "GPU-<redacted>"),
        ("hexgrad/Kokoro-82M/voices/af.pt", "hexgrad/Kokoro-82M/voices/af.pt"),
        ("use `--device=/dev/kfd`", "use `--device=/dev/kfd`"),
    ],
)
def test_what_is_scrubbed_and_what_stays(text, expected):
    assert Scrubber().prose(text) == expected


def test_a_host_name_goes_from_logs_but_not_from_settings(monkeypatch):
    monkeypatch.setattr(socket, "gethostname", lambda: "native.example.org")
    assert Scrubber().prose("on native.example.org, or native") == "on <redacted>, or <redacted>"
    assert Scrubber().option("norm", "native") == "native"


def test_a_sentence_is_hidden_however_it_is_quoted_and_a_count_is_no_secret():
    sentence = 'She said "it\'s café time" ' * 20
    assert "café" not in Scrubber([sentence]).prose(f"{KeyError(sentence)}")
    assert Scrubber().option("max_tokens", "128") == "128"
    assert Scrubber().option("hf_token", "128") == "<redacted>"


def test_nothing_private_reaches_a_record_or_any_report(bench):
    home = bench.folder / "home of zelda"
    home.mkdir()
    (home / "mine.txt").write_text("My diagnosis is private.\nSo is my salary.\n")
    bench.environment |= {
        "HOME": str(home),
        "LOGNAME": "zelda",
        "HF_TOKEN": "opensesame1",
        "EMPLOYER": "initech",
        "MIOPEN_USER_DB_PATH": f"{home}/db",
        "MIOPEN_FIND_MODE": "2",
    }
    bench.add_backend("""
        def synthesize(self, request):
            import socket
            home = os.environ["HOME"]
            leak = f"{home}/x zelda {socket.gethostname()}! {os.environ['HF_TOKEN']}"
            raise RuntimeError(leak + pathlib.Path(home, "mine.txt").read_text())
    """)
    backends = "synthetic[env.TEAM=skunkworks,env.API_KEY=hunter22],planted"
    bench.tone(backends, f"{SMALL} --fidelity few --corpus '{home}/mine.txt'", status=1)
    formats = ("terminal --details", "markdown", "json", "csv", "html", "pyperf")
    shown = [bench(f"report run.jsonl --format {name}").stdout for name in formats]
    everything = "".join([(bench.folder / "run.jsonl").read_text(), *shown])
    secrets = ["zelda", "opensesame1", "initech", "skunkworks", "hunter22", "diagnosis", "salary"]
    for secret in (*secrets, str(bench.folder), f"{socket.gethostname()}!"):
        assert secret not in everything
    assert "MIOPEN_FIND_MODE=2" in everything
    assert "RuntimeError" in everything

    bench.tone("synthetic", f"{SMALL} --corpus '{home}/mine.txt' --record-text", out="open.jsonl")
    assert "diagnosis" in (bench.folder / "open.jsonl").read_text()


def test_a_servers_host_and_command_are_recorded_by_hash():
    option = Scrubber().option
    assert option("url", "http://127.0.0.1:8880/v1?key=abc") == "http://127.0.0.1:8880/v1"
    hidden = {option("url", f"https://me:pw@{name}.example:8443") for name in ("tts", "lab")}
    assert len(hidden) == 2
    assert not any(word in url for url in hidden for word in ("example", "pw"))
    assert "abc" not in option("command", "serve --password abc")
