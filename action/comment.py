"""Posts the report on the pull request, or updates the comment that an earlier push got."""

import itertools
import json
import os
from collections.abc import Iterator
from http.client import HTTPException
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.request import Request, urlopen

_PAGE = 100


def call(method: str, path: str, body: object = None) -> Any:
    request = Request(
        f"{os.environ['GITHUB_API_URL']}/{path}",
        None if body is None else json.dumps(body).encode(),
        {
            "Authorization": f"Bearer {os.environ['INPUT_TOKEN']}",
            "Content-Type": "application/json",
        },
        method=method,
    )
    with urlopen(request, timeout=60) as response:
        return json.load(response)


def comments(path: str) -> Iterator[dict[str, Any]]:
    for page in itertools.count(1):
        yield from (found := call("GET", f"{path}?per_page={_PAGE}&page={page}"))
        if len(found) < _PAGE:
            return


def token_holder() -> dict[str, str]:
    """Return fields that the authors of its comments have. An app's token may not ask its name."""
    try:
        return {"login": call("GET", "user")["login"]}
    except HTTPError as error:
        if error.code != 403:
            raise
        return {"type": "Bot"}


def post(number: int) -> None:
    mark = f"<!-- bench action: {os.environ['INPUT_NAME']} -->"
    report = Path(os.environ["REPORT"]).read_text(encoding="utf-8")
    body = {"body": f"{report}\n{mark}"}
    issues, holder = f"repos/{os.environ['GITHUB_REPOSITORY']}/issues", token_holder()
    marked = (c for c in comments(f"{issues}/{number}/comments") if c["body"].endswith(mark))
    # A volunteer's comment may quote the mark, and must not be overwritten.
    if earlier := next((c for c in marked if holder.items() <= (c["user"] or {}).items()), None):
        call("PATCH", f"{issues}/comments/{earlier['id']}", body)
    else:
        call("POST", f"{issues}/{number}/comments", body)


def explained(error: Exception) -> str:
    if not isinstance(error, HTTPError):
        return f"GitHub did not answer: {error}. Run the job again."
    said = " ".join(error.read(500).decode(errors="replace").split())
    if error.code == 429 or "rate limit" in said.lower():
        remedy = "The token is over its rate limit: run the job again later."
    elif error.code == 401:
        remedy = "Check `token`."
    elif error.code in (403, 404):
        remedy = "A fork's token cannot write, and any other needs `pull-requests: write`."
    else:
        remedy = "Run the job again, or set `comment: false`."
    return f"GitHub answered {error.code}: {said} {remedy}"


if __name__ == "__main__":
    event = json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes())
    try:
        post(event["pull_request"]["number"])
    except (OSError, HTTPException) as error:
        why = explained(error)
        print(f"::notice::No comment was posted. {why} The report is in the job's summary.")
