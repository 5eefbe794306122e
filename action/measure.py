"""Runs bench on a pull request's head and on the commit from which it branched."""

import json
import os
import shlex
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

_FLAGS = {
    "--backends": "INPUT_BACKENDS",
    "--fail-slower": "INPUT_FAIL_SLOWER",
    "--fail-memory": "INPUT_FAIL_MEMORY",
}
_QUOTED = b"| "
"""Begins each line that bench shows of what the measured code printed or raised."""
_WITHHELD = b"(Left out, since a job's log may be public. To see it, run bench on your machine.)\n"


def pull_requests_commits() -> tuple[str, str]:
    # The other events hand a token that can write, and secrets, to whatever the job runs.
    if os.environ["GITHUB_EVENT_NAME"] != "pull_request":
        sys.exit("This action runs a pull request's code. Trigger it with `on: pull_request` only.")
    pull = json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes())["pull_request"]
    return pull["base"]["sha"], pull["head"]["sha"]


def trust_the_clone(config: Path) -> None:
    """In a container job it has another owner. Before 2.38, git takes this only from a file."""
    xdg = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    named = os.environ.get("GIT_CONFIG_GLOBAL")
    usual = [Path(named)] if named else [xdg / "git/config", Path.home() / ".gitconfig"]
    entries = [("include.path", path) for path in usual]
    entries += [("safe.directory", found.parent) for found in Path.cwd().rglob(".git")]
    for key, path in entries:
        subprocess.run(
            ["git", "config", "--file", config, "--add", key, path.as_posix()], check=True
        )
    os.environ["GIT_CONFIG_GLOBAL"] = str(config)


def merge_base(base: str, head: str) -> str:
    """Against the base's tip, whatever was merged since would count as this pull request's."""
    clone = subprocess.run(["git", "rev-parse", "--git-dir"], capture_output=True, text=True)
    if clone.returncode:
        sys.exit(
            f"{clone.stderr}Git cannot read the clone. Run actions/checkout first, and in a "
            "container install git before it."
        )
    found = subprocess.run(["git", "merge-base", base, head], capture_output=True, text=True)
    if found.returncode:
        sys.exit(
            f"{found.stderr}The clone lacks the pull request's history. "
            "Give actions/checkout `fetch-depth: 0`."
        )
    return found.stdout.strip()


def run_bench(command: list[str]) -> int:
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("GITHUB_", "ACTIONS_"))}
    # A worker needs NumPy. Otherwise it runs in bench's environment, which sees the job's packages.
    if find_spec("numpy"):
        environment.setdefault("BENCH_PYTHON", sys.executable)
    is_withholding = False
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE) as bench:
        for line in bench.stderr or ():
            was_withholding, is_withholding = is_withholding, line.startswith(_QUOTED)
            if not (is_withholding and was_withholding):
                sys.stderr.buffer.write(_WITHHELD if is_withholding else line)
                sys.stderr.buffer.flush()
    return bench.returncode


def main() -> None:
    bench, (base, head) = os.environ["BENCH"], pull_requests_commits()
    folder = Path(tempfile.mkdtemp(dir=os.environ["RUNNER_TEMP"]))
    record, report = folder / "run.jsonl", folder / "report.md"
    trust_the_clone(folder / "gitconfig")
    flags = [f"{flag}={value}" for flag, name in _FLAGS.items() if (value := os.environ[name])]
    flags += shlex.split(os.environ["INPUT_ARGUMENTS"])
    revisions = f"--revisions={merge_base(base, head)},{head}"
    status = run_bench([bench, "run", *flags, revisions, f"--out={record}"])
    if not record.exists():
        sys.exit(status)
    with report.open("wb") as file:
        subprocess.run([bench, "report", record, "--format=markdown"], stdout=file, check=True)
    with Path(os.environ["GITHUB_STEP_SUMMARY"]).open("ab") as summary:
        summary.write(report.read_bytes())
    with Path(os.environ["GITHUB_OUTPUT"]).open("a", encoding="utf-8") as outputs:
        outputs.write(f"record={record}\nreport={report}\nstatus={status}\n")


if __name__ == "__main__":
    main()
