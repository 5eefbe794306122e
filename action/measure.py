"""Runs bench on a pull request's head and on the commit from which it branched."""

import json
import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

_FLAGS = {
    "--backends": "INPUT_BACKENDS",
    "--fail-slower": "INPUT_FAIL_SLOWER",
    "--fail-memory": "INPUT_FAIL_MEMORY",
}


def revisions() -> str:
    # The other events hand a token that can write, and secrets, to whatever the job runs.
    if os.environ["GITHUB_EVENT_NAME"] != "pull_request":
        sys.exit("This action runs a pull request's code. Trigger it with `on: pull_request` only.")
    pull = json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes())["pull_request"]
    base, head = pull["base"]["sha"], pull["head"]["sha"]
    # Against the base's tip, whatever was merged since would count as this pull request's.
    found = subprocess.run(["git", "merge-base", base, head], capture_output=True, text=True)
    if found.returncode:
        sys.exit(
            "The clone lacks the pull request's history. Give actions/checkout `fetch-depth: 0`."
        )
    return f"{found.stdout.strip()},{head}"


def main() -> None:
    folder = Path(tempfile.mkdtemp(dir=os.environ["RUNNER_TEMP"]))
    record, report = folder / "run.jsonl", folder / "report.md"
    flags = [f"{flag}={value}" for flag, name in _FLAGS.items() if (value := os.environ[name])]
    flags += [*shlex.split(os.environ["INPUT_ARGUMENTS"]), f"--revisions={revisions()}"]
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("GITHUB_", "ACTIONS_"))}
    status = subprocess.run(["bench", "run", *flags, f"--out={record}"], env=environment).returncode
    if not record.exists():
        sys.exit(status)
    with report.open("wb") as file:
        subprocess.run(["bench", "report", record, "--format=markdown"], stdout=file, check=True)
    with Path(os.environ["GITHUB_STEP_SUMMARY"]).open("ab") as summary:
        summary.write(report.read_bytes())
    with Path(os.environ["GITHUB_OUTPUT"]).open("a", encoding="utf-8") as outputs:
        outputs.write(f"record={record}\nreport={report}\nstatus={status}\n")


if __name__ == "__main__":
    main()
