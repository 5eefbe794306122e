import os
import shutil
import subprocess
import sys
import zipfile

import pytest

from command import ROOT


@pytest.fixture
def clone(tmp_path):
    ignored = shutil.ignore_patterns(".*", "*.egg-info", "__pycache__", "build", "results")
    return shutil.copytree(ROOT, tmp_path / "clone", ignore=ignored)


def test_the_wheel_has_every_file_and_no_stray_top_level_module(clone, tmp_path):
    sources = [
        path for name in ("bench", "plugins", "corpora") for path in (clone / name).rglob("*.*")
    ]
    flags = ["-q", "--no-deps", "--no-build-isolation", "--wheel-dir", tmp_path]
    subprocess.run([sys.executable, "-m", "pip", "wheel", *flags, clone], check=True)
    (wheel,) = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        shipped = {name for name in archive.namelist() if ".dist-info/" not in name}
    expected = (path.relative_to(clone).as_posix() for path in sources)
    assert shipped == {
        n.removeprefix("plugins/").replace("corpora/", "bench_corpora/") for n in expected
    }


def plan_set_up(clone, python):
    program = "from set_up_venv import *; print(*plan_install(create_venv(), []))"
    environment = os.environ | {"PYTHONPATH": str(clone / "scripts")}
    return subprocess.run(
        [python, "-c", program], cwd=clone, env=environment, capture_output=True, text=True
    )


def test_make_reuses_a_rocm_build_and_pip_keeps_it(clone, tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "active"], check=True)
    (site,) = tmp_path.glob("active/lib/*/site-packages")
    for name, content in {
        "torch/__init__.py": "class version: cuda, hip = None, '6.2'",
        "torch-2.6.0+rocm6.2.dist-info/METADATA": "Metadata-Version: 2.1\n"
        "Name: torch\nVersion: 2.6.0+rocm6.2\n",
    }.items():
        (site / name).parent.mkdir()
        (site / name).write_text(content)
    planned = plan_set_up(clone, tmp_path / "active/bin/python").stdout
    assert planned.endswith("torch==2.6.0+rocm6.2 -e .[onnx]\n")

    lines = (clone / "pyproject.toml").read_text().splitlines()
    (declared,) = (line.strip(' ",') for line in lines if line.startswith('    "torch'))
    pip = [clone / ".venv/bin/python", "-m", "pip", "install", "--no-index", declared]
    assert "already satisfied" in subprocess.check_output(pip, text=True)


def test_an_old_python_gets_a_clear_word(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "scripts")
    import set_up_venv

    monkeypatch.setattr(set_up_venv, "version_of", lambda python: "3.9")
    for has_gpu_torch in (False, True):
        with pytest.raises(SystemExit, match=r"from 3\.10 to 3\.14"):
            set_up_venv.suitable_python(has_gpu_torch=has_gpu_torch)


def test_make_stops_for_an_amd_card_that_has_no_rocm_torch(monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(ROOT / "scripts")
    monkeypatch.chdir(tmp_path)
    import set_up_venv

    monkeypatch.setattr(set_up_venv, "AMD_DEVICE", tmp_path)
    monkeypatch.setattr(set_up_venv, "NVIDIA_DEVICE", tmp_path / "absent")
    monkeypatch.setattr(set_up_venv, "ask", lambda python, program: "")
    with pytest.raises(SystemExit, match="pip install torch --index-url"):
        set_up_venv.refuse_the_wrong_torch()
    monkeypatch.setenv("ANY_TORCH", "1")
    set_up_venv.refuse_the_wrong_torch()
