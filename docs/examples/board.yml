# Keeps one comment with the current decision on an issue or pull request, and publishes its board.
# Set THREAD and BENCH, and let Pages deploy from Actions. Comments are only ever read as data.
name: board
on:
  issue_comment:
  workflow_dispatch:

permissions:
  issues: write
  pull-requests: write
  pages: write
  id-token: write

env:
  BENCH: git+https://github.com/OWNER/bench@COMMIT
  THREAD: 12
  GH_REPO: ${{ github.repository }}
  MARK: <!-- bench decision -->

jobs:
  board:
    # A job's condition cannot read `env`, so the thread's number stands here too.
    if: github.event_name == 'workflow_dispatch' || github.event.issue.number == 12
    concurrency: board
    runs-on: ubuntu-24.04
    environment: github-pages
    steps:
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Install
        run: |
          pip install --no-deps "$BENCH"
          pip install chardet matplotlib msgspec numpy pluggy psutil rich
      - name: Read the comments
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh api --paginate --slurp "repos/$GH_REPO/issues/$THREAD/comments" > comments.json
      - name: Decide
        id: decide
        run: |
          if grep -q -e '---bench data' comments.json; then
            bench decide comments.json --format markdown > decision.md
            bench board comments.json --out site
            echo "found=true" >> "$GITHUB_OUTPUT"
          fi
      - name: Post the decision
        if: steps.decide.outputs.found
        env:
          GH_TOKEN: ${{ github.token }}
        # Only the bot's own comment is replaced: anyone may quote the mark.
        run: |
          { echo "$MARK"; head -c 65000 decision.md; } > comment.md
          own='.user.login == "github-actions[bot]" and (.body | startswith(env.MARK))'
          id=$(jq "first(.[][] | select($own) | .id)" comments.json)
          if [ -n "$id" ]; then
            gh api -X PATCH "repos/$GH_REPO/issues/comments/$id" -F body=@comment.md
          else
            gh api "repos/$GH_REPO/issues/$THREAD/comments" -F body=@comment.md
          fi
      - if: steps.decide.outputs.found
        uses: actions/upload-pages-artifact@v5
        with:
          path: site
      - if: steps.decide.outputs.found
        uses: actions/deploy-pages@v5
