import json
import re
import socket
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench._record.privacy import Scrubber
from command import SMALL
from speech_server import serving


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('File "/home/alice/x/model.py", line 3', 'File "model.py", line 3'),
        (r"at C:\Users\alice\lib.dll now", "at lib.dll now"),
        (
            "see https://bob:pw@pytorch.org/a/b/?token=1 now",
            "see https://<redacted>@pytorch.org/<redacted> now",
        ),
        ("No ~/My Models/x.pth here, nor /a b/y.pt", "No x.pth here, nor y.pt"),
        ("No such folder: '/mnt/j.smith'. Make it.", "No such folder: '<path>'. Make it."),
        ("/a/b.so: Input/output error", "b.so: Input/output error"),
        ("g++ -I/mnt/my libs/z.h", "g++ -Iz.h"),
        ("either/or, 3 / 4 </b> \\d", "either/or, 3 / 4 </b> \\d"),
        ("from https://pytorch.org.", "from https://pytorch.org."),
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
    assert option("url", "http://127.0.0.1:{port}") == "http://127.0.0.1:{port}"
    assert len({option("url", f"http://[::1]:8880/{path}") for path in ("a", "b", "a?c=1")}) == 3
    hidden = {option("url", f"https://me:pw@{name}.example:8443") for name in ("tts", "lab")}
    assert len(hidden) == 2
    assert not any(word in url for url in hidden for word in ("example", "pw"))
    assert "abc" not in option("command", "serve --password abc")


# Every generated word holds `zq`, so that any piece of one shows.
words = st.sampled_from(
    ["zq", "Zqa", "zq.b", "ézq", "zq-1", "Zq's", "Zq’s", "(zq)", "zq,", "私zq", ".zq"]
)
folders = st.lists(st.lists(words, min_size=1, max_size=3).map(" ".join), min_size=1, max_size=4)
ROOTS = ["/", "~/", "../", "$HOME/", "file:///", "C:/", "C:\\", "\\\\zq\\", "%APPDATA%\\"]
FRAMES = ["{}", "No file {} here", 'File "{}", line 3', "({})", "a={}\nb", "{0} and {0}"]
frames = st.sampled_from(FRAMES)
spellings = st.sampled_from([str, repr, json.dumps, lambda t: json.dumps(t).replace("/", "\\/")])


@given(st.sampled_from(ROOTS), folders, st.sampled_from([[], [""], ["x.pth"]]), frames, spellings)
def test_no_folder_name_survives(root, names, last, frame, spell):
    path = root + ("\\" if "\\" in root else "/").join(names + last)
    scrubber = Scrubber()
    said = scrubber.prose(frame.format(spell(path)))
    values = [scrubber.option("weights", path), scrubber.variable("TORCH_HOME", path)]
    assert "zq" not in " ".join([said, *values]).lower()
    if last == ["x.pth"]:
        assert "x.pth" in said
        assert values == last * 2


def test_the_disk_tells_folders_from_files_and_where_a_path_ends(tmp_path, monkeypatch):
    (folder := tmp_path / "my zq" / "zq.py").mkdir(parents=True)
    (folder / "python").touch()
    monkeypatch.chdir(tmp_path)
    scrubber = Scrubber()
    assert scrubber.prose(f"{folder} is empty") == "<path> is empty"
    assert scrubber.prose("Ran my zq/zq.py/python twice") == "Ran python twice"
    assert scrubber.option("call", "my zq/say.py:Speaker") == "say.py:Speaker"
    assert scrubber.option("folder", str(folder)) != scrubber.option("folder", str(folder.parent))
    assert scrubber.variable("LD_PRELOAD", "/z q/a.so:/z q/b.so.1") == "a.so:b.so.1"
    assert "zq" not in scrubber.variable("TORCH_HOME", "zq")


tokens = st.text("aZ09-_.~%+!*'(),@: /é", max_size=6).map(lambda t: f"zq{t}zq-zq")


@given(
    st.sampled_from(["http", "HTTPS", "wss", "git+ssh"]),
    st.sampled_from(["127.0.0.1:8880", "[::1]", "tts.example"]),
    st.lists(tokens, min_size=4, max_size=4),
    st.sampled_from(["{0}:{1}@HOST", "HOST/{2}/v1", "HOST?k={3}", "{0}@HOST/a/{1}?{2}&k={3}#{0}"]),
    frames,
    spellings,
)
def test_nothing_of_a_urls_path_query_or_user_survives(scheme, host, secrets, form, frame, spell):
    written = [quote(secret, safe="+!*'(),") for secret in secrets]
    url = f"{scheme}://{form.format(*written).replace('HOST', host)}"
    option = Scrubber().option("url", url)
    assert "zq" not in option + Scrubber().prose(frame.format(spell(url)))
    assert Scrubber().value(f"server[url={option},voice=a]") == f"server[url={option},voice=a]"
    used = [int(number) for number in re.findall(r"\d", form.replace("v1", ""))]
    quoted = " or ".join(f"{secrets[number]} or {written[number]}" for number in used)
    assert "zq" not in Scrubber(handed=[url]).log(f"Bad key {quoted}")


def test_a_url_that_a_server_quotes_and_a_folder_reach_no_record_or_comment(bench):
    (bench.folder / "zqold").mkdir()
    bench.environment["TORCH_HOME"] = "/mnt/c/Users/Zq Zq/.cache/zq"
    with serving() as server:
        options = f"url={server.url}/zq1/v1?api_key=zq2,folder=zqold"
        backends = f"server[{options},voice=status=429&every=3&quote=1]"
        flags = "--corpus short --processes 1 --sentences 6 --scenarios novel"
        bench.run(f"--backends '{backends}' {flags}", 1)
    assert server.seen[0][0] == "/zq1/v1/audio/speech?api_key=zq2"
    record = (bench.folder / "run.jsonl").read_text()
    assert "HTTP 429" in record
    # A fingerprint is Base64, which spells any two letters by chance.
    assert "zq" not in re.sub(r'"fingerprint":"[\w+/=]*"', "", record).lower()
    comment = bench("report run.jsonl --format markdown").stdout
    assert "TORCH_HOME" in comment
    assert not re.search(r"(?i)\bzq(?:\d|old)?\b", comment)
