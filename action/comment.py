"""Posts the report on the pull request, or updates the comment that an earlier push got."""

import itertools
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.error import URLError
from urllib.request import Request, urlopen

_PAGE = 100


def call(method: str, path: str, body: object = None) -> Any:
    request = Request(
        f"{os.environ['GITHUB_API_URL']}/repos/{os.environ['GITHUB_REPOSITORY']}/issues/{path}",
        None if body is None else json.dumps(body).encode(),
        {
            "Authorization": f"Bearer {os.environ['INPUT_TOKEN']}",
            "Content-Type": "application/json",
        },
        method=method,
    )
    with urlopen(request, timeout=60) as response:
        return json.load(response)


def comments(number: int) -> Iterator[dict[str, Any]]:
    for page in itertools.count(1):
        yield from (found := call("GET", f"{number}/comments?per_page={_PAGE}&page={page}"))
        if len(found) < _PAGE:
            return


def post(number: int) -> None:
    mark = f"<!-- bench action: {os.environ['INPUT_NAME']} -->"
    report = Path(os.environ["REPORT"]).read_text(encoding="utf-8")
    body = {"body": f"{report}\n{mark}"}
    # A volunteer's comment may quote the mark, and must not be overwritten.
    ours = (c for c in comments(number) if c["user"]["type"] == "Bot" and c["body"].endswith(mark))
    if earlier := next(ours, None):
        call("PATCH", f"comments/{earlier['id']}", body)
    else:
        call("POST", f"{number}/comments", body)


if __name__ == "__main__":
    event = json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes())
    try:
        post(event["pull_request"]["number"])
    except (URLError, TimeoutError) as error:
        print(
            f"::notice::No comment was posted ({error}). A fork's token cannot write, and any "
            "other needs `pull-requests: write`. The report is in the job's summary."
        )
