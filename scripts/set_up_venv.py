"""Creates .venv for `make`. Arguments name extras to install.

It runs on whichever Python is active, so it uses only what Python 3.8 has. A GPU build of torch
in that Python is reused: replacing it would cost gigabytes, and could not bring back ROCm.
"""

from __future__ import annotations

import importlib.util
import os
import shutil
import subprocess
import sys
from pathlib import Path

SUPPORTED = ("3.11", "3.12", "3.13", "3.14", "3.10")  # In order of preference.
WHY = "bench needs a Python from 3.10 to 3.14."
VENV = Path(".venv")
VENV_PYTHON = str(VENV / "bin" / "python")
LINK = "reused_torch.pth"
AMD_DEVICE, NVIDIA_DEVICE = Path("/dev/kfd"), Path("/dev/nvidiactl")

_ROCM_TORCH = "import torch; print(torch.version.hip or '')"
_GPU_TORCH = """
import importlib.metadata, os, torch
if torch.version.cuda or torch.version.hip:
    print(importlib.metadata.version("torch"), os.path.dirname(torch.__path__[0]))
"""


def ask(python: str, program: str) -> str:
    """Return the last line that a program prints, or nothing if it fails."""
    try:
        done = subprocess.run([python, "-c", program], capture_output=True, text=True)
    except OSError:
        return ""
    return "" if done.returncode else done.stdout.strip().rpartition("\n")[2]


def version_of(python: str) -> str:
    return ask(python, "import sys; print('%d.%d' % sys.version_info[:2])")


def suitable_python(*, has_gpu_torch: bool) -> str:
    active = version_of(sys.executable)
    if active in SUPPORTED:
        return sys.executable
    if has_gpu_torch:  # Another Python could not use it, and would quietly measure without it.
        sys.exit(
            f"{WHY}\nYour GPU build of torch is in Python {active}. Install it in one of those."
        )
    for version in SUPPORTED:
        under_pyenv = Path.home().glob(f".pyenv/versions/{version}.*/bin/python")
        for python in (shutil.which(f"python{version}"), *map(str, under_pyenv)):
            if python and version_of(python) in SUPPORTED:
                print(f"The active Python is {active}; using {version}.")
                return python
    sys.exit(f"{WHY}\nInstall one, then run `make PYTHON=/path/to/python3.12`.")


def refuse_the_wrong_torch() -> None:
    """PyPI's torch is a CUDA build: gigabytes that an AMD card cannot use."""
    has_only_amd = AMD_DEVICE.exists() and not NVIDIA_DEVICE.exists()
    has_torch = version_of(VENV_PYTHON) in SUPPORTED or ask(sys.executable, _ROCM_TORCH)
    if has_only_amd and not has_torch and not os.environ.get("ANY_TORCH"):
        sys.exit(
            "This machine has an AMD GPU, but the active Python has no ROCm build of torch.\n"
            "Install one, in the version that https://pytorch.org lists, then run make again:\n"
            "    pip install torch --index-url https://download.pytorch.org/whl/rocm6.4\n"
            "To measure only the CPU, run `make ANY_TORCH=1`."
        )


def create_venv() -> Path:
    """Return its site-packages folder."""
    if version_of(VENV_PYTHON) not in SUPPORTED:
        has_gpu_torch = bool(ask(sys.executable, _GPU_TORCH))
        python = suitable_python(has_gpu_torch=has_gpu_torch)
        create = [python, "-m", "venv", "--clear"]
        if not ask(python, "import ensurepip; print(1)") and shutil.which("uv"):
            create = ["uv", "venv", "--quiet", "--seed", "--allow-existing", "--python", python]
        if subprocess.run([*create, str(VENV)]).returncode:
            shutil.rmtree(VENV, ignore_errors=True)
            sys.exit("Could not create .venv. Install uv, or on Debian or Ubuntu python3-venv.")
        if has_gpu_torch:
            version, _, folder = ask(sys.executable, _GPU_TORCH).partition(" ")
            print(f"Reusing torch {version} from {folder}.")
            (_site_packages() / LINK).write_text(f"import site; site.addsitedir({folder!r})\n")
    return _site_packages()


def _site_packages() -> Path:
    return Path(ask(VENV_PYTHON, "import sysconfig; print(sysconfig.get_path('purelib'))"))


def plan_install(site_packages: Path, extras: list[str]) -> list[str]:
    """Write the constraints that fit this environment, and return pip's arguments."""
    pins = Path("constraints.txt").read_text().splitlines()
    needs_onnxruntime = True
    if (site_packages / LINK).exists():
        reused = ask(VENV_PYTHON, _GPU_TORCH).partition(" ")[0]
        if not reused:
            sys.exit("The torch that .venv reused is gone. Remove .venv and run make again.")
        pins = [f"torch=={reused}" if pin.startswith("torch==") else pin for pin in pins]
        # A torch that was built for NumPy 1 cannot use NumPy 2.
        if numpy := ask(VENV_PYTHON, "import numpy; print(numpy.__version__)"):
            pins = [pin for pin in pins if not pin.startswith("onnx==")] + [f"numpy=={numpy}"]
        # The CPU package would hide a GPU build of ONNX Runtime that is there too.
        needs_onnxruntime = importlib.util.find_spec("onnxruntime") is None
    constraints = VENV / "constraints.txt"
    constraints.write_text("\n".join(pins) + "\n")
    wanted = ",".join([*extras, *["onnx"] * needs_onnxruntime])
    torch = next(pin for pin in pins if pin.startswith("torch=="))
    return ["-c", str(constraints), torch, "-e", f".[{wanted}]" if wanted else "."]


def install_with_uv(arguments: list[str]) -> None:
    """Do pip's work in a third of the time. pip then checks it, and installs whatever is missing.

    uv leaves modules uncompiled, which slows their first import: good for tests, not for measuring.
    """
    subprocess.run([VENV_PYTHON, "-m", "pip", "install", "-q", "uv"])
    wheels = [f"--find-links={place}" for place in os.environ.get("PIP_FIND_LINKS", "").split()]
    subprocess.run([VENV_PYTHON, "-m", "uv", "pip", "install", "-q", *wheels, *arguments])


if __name__ == "__main__":
    if "dev" not in sys.argv[1:]:  # The tests need no GPU.
        refuse_the_wrong_torch()
    site_packages = create_venv()
    arguments = plan_install(site_packages, sys.argv[1:])
    print("Installing packages. The first time, this takes a few minutes.", flush=True)
    # uv does not see a reused torch, and would install another.
    if os.environ.get("INSTALL_WITH_UV") and not (site_packages / LINK).exists():
        install_with_uv(arguments)
    sys.exit(subprocess.run([VENV_PYTHON, "-m", "pip", "install", "-q", *arguments]).returncode)
