"""The method, seen in the records of real runs."""

from collections import defaultdict

import pytest

from bench._probes import limits
from bench._record.events import Process, Sample
from bench._runner.measure import pool
from command import SMALL, Bench

DISK_CACHE = """
    def synthesize(self, request):
        mark = pathlib.Path(os.environ["PLANTED_CACHE"], str(request.values.size))
        self.hits = getattr(self, "hits", "") + ("h" if mark.exists() else "m")
        mark.touch()
        return request

    def evidence(self):
        found = os.listdir(os.environ["PLANTED_CACHE"])
        return bench.Evidence({}, details={"hits": self.hits, "theirs": "theirs" in found})
"""


@pytest.fixture(scope="module")
def full(tmp_path_factory):
    bench = Bench(tmp_path_factory.mktemp("full"))
    backends = "off=synthetic[ms=1],on=synthetic[ms=0,shape_ms=30,gain=1.5]"
    bench.environment["BENCH_CACHE_DIR"] = str(bench.folder / "cache")
    flags = "--processes 2 --sentences 3 --save-audio --out run.jsonl"
    bench.progress = bench(f"run --model tone --backends '{backends}' {flags}").stderr
    bench.report = bench.json("report run.jsonl")
    return bench


def requests(bench):
    """Return the variant, round and sample of every request."""
    processes = {p["id"]: p for p in bench.lines("process")}
    return [
        (processes[s["process"]]["variant"], processes[s["process"]]["round"], s)
        for s in bench.lines("sample")
    ]


def speakers(simulation, *scenarios):
    labels = {process.id: process.variant for process in simulation.record.all(Process)}
    samples = simulation.record.all(Sample)
    return "".join(labels[sample.process] for sample in samples if sample.scenario in scenarios)


def test_the_report_has_the_contracts_keys(full):
    on = full.report["backends"]["on"]
    assert (on["status"], on["reason"]) == ("ok", None)
    assert all(on["cold"][key] > 0 for key in ("import_ms", "load_ms", "first_ms", "warmup_ms"))
    for scenario in ("novel", "repeat", "revisit"):
        assert on[scenario]["n"] == 6
        assert all(on[scenario][key] > 0 for key in ("median_ms", "mean_ms", "rtf"))
    assert on["memory"]["peak_rss_bytes"] > 10 << 20
    assert on["memory"]["peak_device_bytes"] is None
    assert on["memory"]["reasons"]["peak_device_bytes"] == "it runs on the CPU"
    fidelity = on["fidelity"]
    assert (fidelity["grade"], fidelity["deviations"]) == ("close", ["gain +3.5 dB"])
    assert fidelity["gain_db"] == pytest.approx(3.52, abs=0.01)
    for key in ("correlation", "spectral_correlation", "length_ratio"):
        assert fidelity[key] == pytest.approx(1, abs=0.001)
    assert fidelity["noise"]["grade"] == "matches"
    assert fidelity["baseline"]["grade"] == "close"
    keys = {"baseline", "backend", "scenario", "ratio", "low", "high", "verdict"}
    assert all(keys <= comparison.keys() for comparison in full.report["comparisons"])


def test_each_scenario_is_what_its_name_says(full):
    histories = defaultdict(list)
    for variant, _, sample in requests(full):
        history, scenario = histories[sample["process"]], sample["scenario"]
        text_seen, shape_seen = sample["sentence"] in history, sample.get("output_seen", False)
        assert text_seen == (scenario in ("repeat", "revisit"))
        assert shape_seen == (scenario in ("repeat", "revisit", "seen-shape"))
        assert (history[-1:] == [sample["sentence"]]) == (scenario == "repeat")
        assert (not history) == (scenario == "first")
        assert shape_seen or variant == "off" or sample["ms"] >= 30
        history.append(sample["sentence"])
    assert full.report["backends"]["on"]["seen-shape"]["n"] == 4


def test_workers_take_turns_on_the_same_new_sentences(full):
    novel = [(v, r, s["sentence"]) for v, r, s in requests(full) if s["scenario"] == "novel"]
    assert [variant for variant, round_, _ in novel if round_ == 0] == [
        "off",
        "on",
        "on",
        "off",
        "on",
        "off",
    ]
    assert [sentence for *_, sentence in novel[::2]] == [sentence for *_, sentence in novel[1::2]]
    assert len({sentence for *_, sentence in novel}) == 6
    assert not full.lines("alternation")


def test_scored_audio_is_saved_beside_the_record(full):
    scored = full.lines("header")[0]["plan"]["scored"]
    saved = {path.name for path in (full.folder / "run-audio").iterdir()}
    assert saved == {f"{s}-{who}.wav" for s in scored for who in ("reference", "1-off", "2-on")}


def test_the_reported_command_plans_the_same_run(full):
    comment = full("report run.jsonl --format markdown").stdout
    command = next(line for line in comment.splitlines() if line.startswith("bench run"))
    full.environment["PYTHONHASHSEED"] = "1"  # The plan must not follow the order of a set.
    progress = full(f"{command.removeprefix('bench ')} --out again.jsonl").stderr
    first, again = full.lines("header")[0], full.lines("header", "again.jsonl")[0]
    assert (again["plan"], again["variants"]) == (first["plan"], first["variants"])
    rendering = "Rendering the reference"
    assert rendering in full.progress
    assert rendering not in progress, "the second run finds it in the cache"
    assert "bench report again.jsonl --format markdown | gh pr comment N -F -" in progress


@pytest.mark.parametrize(
    ("backend", "flag", "reason"),
    [("planted[idle_spin=true]", "", "`b` uses"), ("planted", "--sequential", "--sequential")],
)
def test_whole_processes_alternate(simulation, backend, flag, reason):
    report = simulation.report(f"run --backends a=planted,b={backend} {SMALL} --processes 4 {flag}")
    assert any("alternated" in note and reason in note for note in report["warnings"])
    # A spinning worker is found out once both have started, and then goes first.
    assert speakers(simulation, "novel") == ("aabb" if flag else "bbaa") + "bbaa" + "bbaa" + "aabb"


def test_a_waiter_whose_thread_spins_is_busy(bench):
    warnings = bench.tone("a=synthetic,b=synthetic[idle_spin=true]")["warnings"]
    assert "`b` uses" in " ".join(warnings)


def test_a_waiter_whose_child_spins_is_busy_too(bench):
    bench.add_backend("""
        def warm_up(self):
            quiet = dict.fromkeys(("stdout", "stderr"), subprocess.DEVNULL)
            self.child = subprocess.Popen([sys.executable, "-c", "while True: pass"], **quiet)
    """)
    assert "`planted` uses" in " ".join(bench.tone("synthetic,planted")["warnings"])


def test_tight_memory_is_noticed(monkeypatch):
    monkeypatch.setattr(pool, "available_memory", lambda: 1000)
    assert pool.tight_memory(600, 0, []) is None
    assert "too tight" in pool.tight_memory(700, 0, [])


def test_a_run_alternates_when_memory_is_tight(simulation):
    simulation.free_bytes = 1
    report = simulation.report(f"run --backends a=planted,b=planted {SMALL}")
    assert "memory is too tight" in " ".join(report["warnings"])
    assert speakers(simulation, "first", "warm-up", "novel") == "aaaaabbbbb"


@pytest.mark.parametrize(
    ("mode", "second_start", "theirs"),
    [("empty", "mmm", False), ("keep", "hhh", False), ("user", "mmm", True)],
)
def test_disk_caches(bench, mode, second_start, theirs):
    users = bench.folder / "users"
    users.mkdir()
    (users / "theirs").touch()
    bench.add_backend(DISK_CACHE, spec=f"caches=[bench.DiskCache('PLANTED_CACHE', {str(users)!r})]")
    report = bench.tone("planted", f"{SMALL} --processes 2 --scenarios restart --cache {mode}")
    details = [t["evidence"]["details"] for t in bench.lines("testimony")[1::2]]
    # Three reserved sentences, then two novel ones; on a restart, a seen and an unseen one.
    assert [d["hits"] for d in details] == ["mmmmm", "hhhhm", f"{second_start}mm", "hhhhm"]
    assert {d["theirs"] for d in details} == {theirs}
    assert report["backends"]["planted"]["cold"]["n"] == (1 if mode == "keep" else 2)
    assert report["backends"]["planted"]["restart"]["start"]["n"] == 2
    assert [path.name for path in users.iterdir()] == ["theirs"]


@pytest.mark.parametrize(
    ("chosen", "theirs"),
    [(None, "tuned1.csv"), ("mine.csv", "mine1.csv"), ("gpu%d-[a].csv", "gpu1-[a].csv")],
)
def test_a_users_file_for_each_gpu_is_copied_to_where_the_library_looks(bench, chosen, theirs):
    (bench.folder / theirs).write_text("tuned")
    bench.environment |= {"PLANTED_CACHE": chosen} if chosen else {}
    reads_as_tunable_op_does = """
        def evidence(self):
            before, _, after = os.environ["PLANTED_CACHE"].rpartition(".")
            with open(f"{before}1.{after}", "r+") as file:
                return bench.Evidence({}, details={"found": file.read(5), "wrote": file.write("!")})
    """
    spec = "caches=[bench.DiskCache('PLANTED_CACHE', 'tuned.csv', is_file=True)]"
    bench.add_backend(reads_as_tunable_op_does, spec)
    report = bench.tone("planted", f"{SMALL} --cache user")
    assert report["backends"]["planted"]["evidence"]["details"]["found"] == "tuned"
    assert (bench.folder / theirs).read_text() == "tuned"


def test_sweeps_and_named_variants(bench):
    (bench.folder / "bench.toml").write_text(
        '[variants.mine]\nbackend = "planted"\noptions.ms = 0\nenvironment.OMP_SCHEDULE = "guided"'
    )
    bench.environment["OMP_SCHEDULE"] = "static"
    bench.add_backend("""
        def evidence(self):
            seen = {"schedule": os.environ["OMP_SCHEDULE"], "threads": self.context.threads}
            return bench.Evidence(seen | {"gain": self.context.options["gain"]})
    """)
    report = bench.tone("mine", f"{SMALL} --sweep gain=1,2")
    common = {"schedule": "guided", "threads": limits.common_threads()}
    assert {label: b["evidence"]["settings"] for label, b in report["backends"].items()} == {
        "mine[gain=1]": common | {"gain": 1},
        "mine[gain=2]": common | {"gain": 2},
    }
    assert "overrode OMP_SCHEDULE=static" in " ".join(report["warnings"])


def test_a_small_corpus_shrinks_the_open_count(simulation, tmp_path):
    (mine := tmp_path / "mine.txt").write_text("".join(f"Line {n}.\n" for n in (1, 2, 3, 4, 5, 5)))
    report = simulation.report(f"run --corpus {mine} --processes 2")
    assert report["backends"]["planted"]["novel"]["n"] == 4
    assert "5 usable sentences" in " ".join(report["warnings"])


def test_another_reference_changes_the_grades(simulation):
    flags = f"{SMALL} --fidelity all --reference planted[gain=2]"
    backends = "a=planted,b=planted[gain=2],mute=planted[gain=0]"
    report = simulation.report(f"run --backends {backends} {flags}", status=1)
    found = {label: b["fidelity"] for label, b in report["backends"].items()}
    assert [f["grade"] for f in found.values()] == ["close", "matches", "broken"]
    assert found["a"]["sentences"] == 2
