"""The `server` backend against real servers on this machine's loopback."""

import json
import shlex
import sys

import psutil
import pytest

from bench import RequestFailed
from bench_server.launch import free_port
from command import ROOT, SMALL, wait_for
from server_engine import ask, engine_for
from speech_server import KOKOROS_TEXT, kokoro, melody, serving

SERVE = shlex.join([sys.executable, str(ROOT / "tests/speech_server.py")])
TWICE = "--processes 1 --sentences 2 --scenarios repeat"


@pytest.fixture
def server():
    with serving() as running:
        yield running


def started(options="", port="{port}", arguments=""):
    return f"server[url=http://127.0.0.1:{port},command={SERVE} {port}{arguments}{options}]"


def run(bench, backends, flags=SMALL, status=0):
    return bench.run(f"--backends {shlex.quote(backends)} --seed 0 {flags}", status)


@pytest.mark.parametrize("format_name", ["wav", "pcm"])
@pytest.mark.parametrize("voice", ["streamed", "whole=1"])
def test_the_audio_arrives_as_it_was_sent(server, format_name, voice):
    chunks = ask(server, format=format_name, voice=voice, model="kokoro")
    heard = [value for chunk in chunks for value in chunk.values]
    assert heard == pytest.approx(melody("Hello."), abs=1e-4)
    body = {"model": "kokoro", "voice": voice, "input": "Hello.", "response_format": format_name}
    body |= {"stream": True, "stream_format": "audio"}
    assert server.seen == [("/v1/audio/speech", None, body)]


@pytest.mark.parametrize(
    ("voice", "kind"),
    [
        ("status=429", "HTTP 429"),
        ("status=403", "HTTP 403"),
        ("status=307", "HTTP 307"),
        ("status=200", "not audio"),
        ("empty=1", "not audio"),
        ("cut=1", "cut stream"),
        ("cut=1&whole=1", "cut stream"),
        ("between_ms=3000", "stall"),
    ],
)
@pytest.mark.parametrize("format_name", ["wav", "pcm"])
def test_each_fault_is_a_failure_of_its_kind_and_is_not_retried(server, voice, kind, format_name):
    with pytest.raises(RequestFailed) as caught:
        ask(server, voice=voice, format=format_name, stall=0.3 if kind == "stall" else 60)
    assert (caught.value.kind, len(server.seen)) == (kind, 1)


def test_running_servers_are_graded_against_one_another_and_have_no_start(bench, server):
    bench.environment |= {"HF_HUB_OFFLINE": "1", "HF_HOME": str(bench.folder / "hub")}
    with serving() as loud, serving(lambda text: melody(text[::-1])) as wrong:
        backends = f"a=server[url={server.url},voice=before_ms=40&between_ms=40]"
        backends += f",loud=server[url={loud.url},voice=gain=2],wrong=server[url={wrong.url}]"
        report = run(bench, backends, f"{TWICE},restart", status=1)
    grades = [backend["fidelity"]["grade"] for backend in report["backends"].values()]
    assert (report["model"], grades) == ("served", ["matches", "close", "broken"])
    first = report["backends"]["a"]
    assert (first["cold"]["total_ms"], first["memory"]["peak_rss_bytes"]) == (None, None)
    assert "did not start" in first["cold"]["reason"]
    assert first["restart"]["seen"]["n"] == 0
    # The header came at once. Only lower bounds are certain on a busy machine.
    assert 40 <= first["novel"]["first_audio_ms"] < first["novel"]["median_ms"] >= 80
    spoken = [body["input"] for _, _, body in server.seen]
    (probe,) = (line for line in bench.lines("cache-probe") if line["process"] == 0)
    repeats = 2 + len(probe["again_ms"])
    assert len(spoken) == len(set(spoken)) + repeats, "nothing else was heard before"
    assert "as a stream" in bench("report run.jsonl --details").stdout


def test_failures_are_counted_and_never_timed_and_secrets_stay_out(bench, server):
    bench.environment["BENCH_API_KEY"] = "opensesame1"
    (bench.folder / "mine.txt").write_text("".join(f"My secret is {n}.\n" for n in range(8)))
    with serving() as busy:
        backends = f"a=server[url={server.url}],b=server[url={busy.url},voice=status=429&every=3]"
        backends = backends.replace("every=3", "every=3,header.X-Pass=hunter,body.speed=1.5")
        flags = "--corpus mine.txt --processes 2 --sentences 4 --scenarios repeat"
        report = run(bench, backends, flags, status=1)
    # The made-up sentences that look for a cache are neither timed nor counted.
    reserved = [body["input"] for *_, body in busy.seen[:3]]
    is_planned = [b["input"].startswith(("My secret", *reserved)) for *_, b in busy.seen]
    failed = sum(is_planned[2::3])
    assert report["backends"]["b"]["failed_requests"] == {"HTTP 429": failed}
    ours = {line["id"] for line in bench.lines("process") if line["variant"] == "b"}
    assert sum(s["process"] in ours for s in bench.lines("sample")) == sum(is_planned) - failed
    assert {c["caveat"] for c in report["comparisons"]} == {f"{failed} failed"}
    assert "requests failed" in bench("decide run.jsonl").stdout
    assert "failed" in bench("compare run.jsonl run.jsonl --fail-slower 900", status=1).stdout
    assert bench("report run.jsonl --format csv").stdout.count("HTTP 429") == failed
    assert {key for _, key, _ in busy.seen} == {"Bearer opensesame1"}
    record = (bench.folder / "run.jsonl").read_text()
    assert "No, Bearer" not in record
    assert "opensesame1" not in record
    assert "My secret" not in record
    assert (busy.headers["X-Pass"], busy.seen[0][2]["speed"]) == ("hunter", 1.5)
    assert "hunter" not in record
    assert "Did you mean" in bench.refuses(f"run --backends server[url={server.url},vioce=a]")


def test_a_started_server_gets_its_variables_and_has_a_start_and_memory(bench):
    port = free_port()
    slow = started(",env.START_S=0.5,env.HOLD_MB=200", port)
    report = run(bench, f"plain={started(port=port)},slow={slow}")
    plain, slow = report["backends"].values()
    assert slow["cold"]["load_ms"] > 500
    extra = slow["memory"]["peak_rss_bytes"] - plain["memory"]["peak_rss_bytes"]
    assert extra / 2**20 == pytest.approx(200, abs=10)
    assert any("one port" in warning for warning in report["warnings"])
    commands = [process.info["cmdline"] or [] for process in psutil.process_iter(["cmdline"])]
    assert [line for line in commands if line[-1:] == [str(port)]] == []
    assert "speech_server" not in (bench.folder / "run.jsonl").read_text()


def test_a_server_that_cannot_serve_ends_its_variant_with_the_reason(bench, server):
    backends = {
        "no default address": "server",
        "Nothing answers": f"server[url=http://127.0.0.1:{free_port()}]",
        "is taken": started(port=server.server_port),
        "BENCH_API_KEY": f"server[url={server.url},voice=status=401]",
        "before it served": started(",env.HOLD_MB=many"),
        "status 9": started(",voice=die=1"),
    }
    report = run(bench, ",".join(backends.values()), status=1)
    for named, backend in zip(backends, report["backends"].values(), strict=True):
        assert backend["status"] in ("failed", "unavailable")
        assert named in backend["reason"]


def test_a_server_that_is_not_the_commands_child_is_a_fallback(bench):
    """As with `docker run`: the command only asks for a server, and something else starts it."""
    port = free_port()
    backend = f"server[url=http://127.0.0.1:{port},command=sh client.sh]"
    script = "trap 'sleep 0.1; touch stopped; exit' TERM; touch asked; sleep 60 & wait"
    (bench.folder / "client.sh").write_text(script)
    with bench.start(f"run --backends {shlex.quote(backend)} {SMALL} --out run.jsonl") as runner:
        wait_for((bench.folder / "asked").exists)
        with serving(port=port):
            runner.communicate()
    (failure,) = bench.lines("failure")
    assert (runner.returncode, failure["status"]) == (1, "fallback")
    assert (bench.folder / "stopped").exists(), "only on SIGTERM is a container stopped"


def test_a_servers_log_stays_out_of_a_private_record(bench):
    (bench.folder / "mine.txt").write_text("My secret is safe.\nMy secret is out.\n")
    backend = shlex.quote(started(",voice=log=1&status=500"))
    shown = bench(f"run --backends {backend} --corpus mine.txt {SMALL} --out run.jsonl", status=1)
    assert "Speaking" in shown.stderr
    assert "Speaking" not in (bench.folder / "run.jsonl").read_text()


def test_one_command_in_two_folders_is_two_servers(tmp_path):
    def identity(folder):
        return engine_for(url="http://127.0.0.1:1", command="serve", folder=folder).settings()

    assert identity(f"{tmp_path}/a") == identity(f"{tmp_path}/a/") != identity(f"{tmp_path}/b")


def test_a_cut_that_the_transport_hides_is_footnoted_and_shows_beside_a_whole_answer(bench):
    def first_is_halved(text):
        heard = [body["input"] for _, _, body in server.seen].count(text)
        return melody(text)[: 3000 * heard]

    with serving(first_is_halved) as server:
        report = run(
            bench, f"a=server[url={server.url},voice=closing=1]", f"{TWICE} --fidelity none", 1
        )
    assert report["backends"]["a"]["fidelity"]["deviations"] == ["cut short to 50%"]
    assert "cannot be detected" in " ".join(report["warnings"])


def test_a_failed_sentence_is_not_sent_again_for_a_restart(bench):
    flags = "--processes 1 --sentences 2 --scenarios restart --fidelity none"
    run(bench, started(",voice=status=500&every=4"), flags, status=1)
    failed = bench.lines("header")[0]["plan"]["rounds"][0]["novel"][0]
    asked = [*bench.lines("miss"), *bench.lines("sample")]
    assert [line["scenario"] for line in asked if line["sentence"] == failed] == ["novel"]


def test_beside_a_local_backend_a_server_is_not_held_to_the_models_lengths(bench, server):
    one = f"server[url={server.url}]"
    report = run(bench, f"synthetic,a={one},b={one}", f"--model tone {TWICE}")
    assert {b["fidelity"]["grade"] for b in report["backends"].values()} == {"matches"}
    assert "are one server" not in " ".join(report["warnings"]), "it was probed for a cache"
    lines = (bench.folder / "run.jsonl").read_text().splitlines(keepends=True)
    unprobed = (line for line in lines if json.loads(line)["type"] != "cache-probe")
    (bench.folder / "older.jsonl").write_text("".join(unprobed))
    assert "`a` and `b` are one server" in " ".join(bench.json("report older.jsonl")["warnings"])
    assert "cannot be the --reference" in bench.refuses(f"run --reference '{one}'")


def test_a_record_never_chooses_a_command_or_an_address(bench, server):
    run(bench, f"server[url={server.url}]")
    record = bench.folder / "run.jsonl"
    record.write_text(record.read_text().splitlines()[0] + "\n")
    asked = len(server.seen)
    assert "not taken from a record" in bench.refuses("run --resume run.jsonl")
    assert len(server.seen) == asked
    assert json.loads(record.read_text())["variants"][0]["device"]["is_external"]


@pytest.fixture
def spoken(bench):
    (bench.folder / "one.txt").write_text(KOKOROS_TEXT)
    return "--corpus one.txt --processes 1 --scenarios novel"


def test_against_the_stock_model_a_servers_speech_is_the_same_but_trimmed(bench, spoken):
    with serving(kokoro()) as server:
        report = run(bench, f"real=server[url={server.url}]", f"{spoken} --reference cpu")
    fidelity = report["backends"]["real"]["fidelity"]
    assert fidelity["grade"] in ("close", "differs")
    assert fidelity["length_ratio"] < 0.95
    assert fidelity["spectral_correlation"] > 0.8


def test_two_started_servers_around_real_kokoro_sound_the_same_in_either_format(bench, spoken):
    wav, pcm = (started(f",format={name}", arguments=" kokoro") for name in ("wav", "pcm"))
    backends = run(bench, f"wav={wav},pcm={pcm}", f"{spoken},repeat")["backends"]
    for backend in backends.values():
        assert backend["fidelity"]["grade"] == "matches"
        assert backend["memory"]["peak_rss_bytes"] > 400 << 20
        assert backend["cold"]["load_ms"] > 0
    assert backends["pcm"]["fidelity"]["length_ratio"] == 1
    assert backends["pcm"]["fidelity"]["correlation"] > 0.99
