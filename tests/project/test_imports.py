"""`make lint` holds the tree to `.importlinter`. This shows that each of its rules can fail."""

import os
import shutil
import subprocess
import sys

from command import ROOT

PLANTED = {
    "bench/_plan/size.py": "import jax, bench_tone",
    "bench/_api/model.py": "import msgspec",
    "bench/__init__.py": "import rich",
    "bench/_corpus/text.py": "import bench._plan.size",
    "bench/_report/text.py": "import bench._runner.run",
    "bench/_workloads/load/words.py": "import bench._workloads.load.play",
    "bench/_workloads/soak/figures.py": "import bench._probes.rss",
    "bench/_stray.py": "",
    "plugins/bench_tone/model.py": "import bench._suggest",
    "plugins/bench_onnx/engine.py": "import bench_kokoro.text",
    "plugins/bench_kokoro/text.py": "import bench_torch.driver",
    "plugins/bench_unlisted/plugin.py": "",
}
NAMED = [
    "bench._plan.size imports jax",
    "bench._plan.size imports bench_tone",
    "bench._api.model imports msgspec",
    "bench imports rich",
    "bench._corpus is not allowed to import bench._plan",
    "bench._report is not allowed to import bench._runner",
    "bench._workloads.load.words is not allowed to import bench._runner",
    "bench._workloads.soak.figures is not allowed to import bench._probes",
    "- bench._stray",
    "bench_tone.model imports bench._suggest",
    "bench_onnx.engine imports bench_kokoro.text",
    "bench_kokoro.text imports bench_torch.driver",
    "bench_unlisted is not checked",
]


def test_every_contract_names_a_planted_import(tmp_path):
    for folder in ("bench", "plugins", "scripts"):
        shutil.copytree(ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("*.pyc"))
    shutil.copy(ROOT / ".importlinter", tmp_path)
    for name, line in PLANTED.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        with (tmp_path / name).open("a") as file:
            print(line, file=file)
    done = subprocess.run(
        [sys.executable, "-c", "from importlinter import cli; cli.lint_imports_command()"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": "plugins"},
        capture_output=True,
        encoding="utf-8",
    )
    assert done.returncode == 1
    assert "Contracts: 0 kept" in done.stdout
    assert [line for line in NAMED if line not in done.stdout] == []
