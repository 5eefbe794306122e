"""`bench soak` on real processes with a planted leak and a planted cache."""

import pytest

from bench import InputError, api
from bench._workloads.soak.plan import refuse_overlong_soak
from command import Bench
from in_process import printed
from simulator import Simulation

BACKENDS = (
    "plain=synthetic[ms=0],leaky=synthetic[ms=0,leak_kb=256],"
    "cached=synthetic[ms=0,cache_kb=512,cache_shapes=60]"
)


@pytest.fixture(scope="module")
def soaked(tmp_path_factory):
    bench = Bench(tmp_path_factory.mktemp("soak"))
    line = f"soak --model tone --backends {BACKENDS} --requests 200 --out run.jsonl --fail-leak"
    bench.shown = bench(line, status=1).stdout
    return bench


def test_a_leak_and_a_cache_are_told_apart(soaked):
    backends = soaked.json("report run.jsonl")["backends"]
    plain, leaky, cached = (backend["soak"]["memory"]["host"] for backend in backends.values())
    assert [g["verdict"] for g in (plain, leaky, cached)] == ["steady", "leak", "levels-off"]
    assert leaky["bytes_per_request"] / 1024 == pytest.approx(256, rel=0.05)
    assert (cached["last_bytes"] - plain["last_bytes"]) / 2**20 == pytest.approx(30, abs=3)
    assert soaked.shown.startswith("SYNTHETIC")
    assert "`leaky` leaks 2" in soaked.shown


def test_its_record_is_an_ordinary_one_with_a_plot(soaked):
    novel = [line["sentence"] for line in soaked.lines("sample") if line["scenario"] == "novel"]
    assert (len(novel), len(set(novel))) == (600, 200)
    page = soaked("report run.jsonl --format html").stdout
    assert 'alt="Memory over the soak: host" src="data:image/svg' in page
    assert 'alt="Latency over the soak"' in page
    assert "bench soak --model tone" in soaked("report run.jsonl --format markdown").stdout


def test_time_bounds_it_and_a_short_soak_claims_nothing(bench, capsys):
    record = bench.folder / "run.jsonl"
    with Simulation(bench.folder) as simulation:
        line = f"soak --backends planted[ms=100] --duration 0.45 --fail-leak --out {record}"
        assert simulation.command(line)[0] == 3
    assert "no verdict on host memory" in capsys.readouterr().err
    (backend,) = api.load(record)["backends"].values()
    assert backend["soak"]["requests"] == 5
    assert not backend["soak"]["reached_the_count"]
    assert backend["soak"]["memory"]["host"]["verdict"] == "undecided"
    assert "not enough evidence" in printed("decide", record).lower()

    record.write_text("".join(record.read_text().splitlines(keepends=True)[:-1]))
    assert "cannot be resumed" in bench.refuses("run --resume run.jsonl")
    assert "at most 100,000" in bench.refuses("soak --model tone --requests 100001")


def test_a_lone_backend_that_passes_the_memory_limit_keeps_its_finding_and_its_plot(bench):
    bench.add_backend("""
        def synthesize(self, request):
            self.held = [*getattr(self, "held", []), b"1" * (2 << 20)]
            time.sleep(0.002)
            for start in range(0, request.values.size, 100):
                yield bench.Output(request.values[start : start + 100], request.rate)
    """)
    line = "soak --model tone --backends planted --requests 150 --memory-limit 150M --out run.jsonl"
    shown = " ".join(bench(line, status=1).stdout.split())
    assert "ended early (out-of-memory)" in shown
    assert 'alt="Memory over the soak: host"' in bench("report run.jsonl --format html").stdout
    assert all("chunks" in line and "chunks_ms" not in line for line in bench.lines("sample"))


def test_a_soak_that_no_record_could_hold_is_refused():
    refuse_overlong_soak(100_000, 4)
    with pytest.raises(InputError, match="400,000"):
        refuse_overlong_soak(100_000, 5)
