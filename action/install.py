"""Gives bench an environment of its own, so that the Python being measured stays as it is."""

import os
import shutil
import site
import subprocess
import sys
import sysconfig
import tempfile
import venv
from pathlib import Path

_INSTALLER = Path(__file__).parents[1] / "scripts/install_without_torch.py"


def new_environment(folder: Path) -> Path:
    """Return its folder of scripts. After its own packages it sees the job's, such as plugins."""
    venv.create(folder, symlinks=os.name != "nt")
    scheme = "nt" if os.name == "nt" else "posix_prefix"
    paths = sysconfig.get_paths(scheme, {"base": str(folder), "platbase": str(folder)})
    sites = {*site.getsitepackages(), site.getusersitepackages()}
    jobs = [path for path in sys.path if path in sites]
    # pip hides only plain lines from a build. The imports bring in the job's editable installs.
    lines = [*jobs, *(f"import site; site.addsitedir({path!a})" for path in jobs)]
    Path(paths["purelib"], "job.pth").write_text("\n".join(lines), encoding="locale")
    return Path(paths["scripts"])


def main() -> None:
    # A new one each time: a runner that persists may hold another commit's, or half of one.
    folder = Path(tempfile.mkdtemp(dir=os.environ["RUNNER_TEMP"]))
    scripts = new_environment(folder / "environment")
    python = scripts / ("python.exe" if os.name == "nt" else "python")
    if subprocess.run([python, _INSTALLER]).returncode:
        sys.exit("::error::bench was not installed. It takes Python 3.10 or later, and pip or uv.")
    # Later steps get `bench`, and keep their own `python`.
    (commands := folder / "commands").mkdir()
    bench = shutil.copy(python.with_stem("bench"), commands)
    with Path(os.environ["GITHUB_PATH"]).open("a", encoding="utf-8") as path:
        path.write(f"{commands}\n")
    with Path(os.environ["GITHUB_OUTPUT"]).open("a", encoding="utf-8") as outputs:
        outputs.write(f"bench={bench}\n")


if __name__ == "__main__":
    main()
