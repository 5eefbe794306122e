"""Every `bench` command in the manual and in `--help` goes through the real command line.

By default a command is stopped when it starts a process, so one that needs none runs to its end.
The slow test runs the others, made small. Files that a command names are supplied by their role.
"""

import io
import itertools
import json
import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import msgspec
import pytest
from markdown_it import MarkdownIt

from bench._cli.main import build_parser, main
from bench._environments import Environment
from bench._record.file_names import audio_name, default_audio_folder
from bench._record.record import read_record
from bench._runner.process import plugin_code
from command import ROOT
from project_with_history import Project
from records import MIOPEN, write_run
from speech_server import serving
from surface import parsers

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
SENTENCES = ["The kettle is on.", "Mind the gap.", "Your parcel is late.", "Turn left here."]
SMALL = {
    "run": "--processes 1 --sentences 1",
    "converse": "--processes 1 --sentences 1",
    "soak": "--requests 2",
    "load": "--listeners 1 --duration 2",
    "tune": "--sentences 1 --corpus short --budget 4m",
    "shapes": "--sentences 4",
    "calibrate": "--only spike",
}


@dataclass(frozen=True)
class Command:
    place: str
    words: tuple[str, ...]
    config: str = ""
    """The page's TOML blocks, which its commands find in bench.toml."""

    def __str__(self):
        return f"{self.place}: {' '.join(self.words)}"


def commands_in(code):
    """Yield the arguments of each `bench` in some lines of shell."""
    for line in code.replace("\\\n", " ").splitlines():
        if not re.search(r"(^|[|&;$] |=\S* )\s*(\S*/)?bench ", line):
            continue
        lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
        lexer.whitespace_split = True
        for _, group in itertools.groupby(lexer, key=lambda word: set(word) <= set("|&;<>")):
            words = list(itertools.dropwhile(lambda word: Path(word).name != "bench", group))
            if words:
                yield tuple(words[1:])


def shown_commands():
    for page in PAGES:
        blocks = MarkdownIt().parse(page.read_text(encoding="utf-8"))
        toml = [block.content for block in blocks if block.info == "toml"]
        config = "\n".join(text for text in toml if "[variants." in text)
        for block in blocks:
            if block.type in ("code_block", "fence") and block.info not in ("python", "toml"):
                yield from (Command(page.name, w, config) for w in commands_in(block.content))
    examples = (words for parser in PARSERS.values() for words in commands_in(parser.epilog))
    yield from (Command("--help", words) for words in dict.fromkeys(examples))


PARSERS = {parser.prog: parser for parser in parsers(build_parser())}
COMMANDS = list(shown_commands())


class WorkBegan(BaseException):
    pass


@pytest.fixture(scope="module")
def posted(tmp_path_factory):
    """A record, and what `gh` would print of a pull request with its comment."""
    record = write_run(tmp_path_factory.mktemp("posted") / "run.jsonl", MIOPEN, rounds=3)
    line = [sys.executable, "-m", "bench", "report", record, "--format", "markdown"]
    comment = subprocess.check_output(line, encoding="utf-8")
    return record, json.dumps({"comments": [{"body": "Thanks!"}, {"body": comment}]})


@pytest.fixture
def execute(bench, posted, monkeypatch):
    """Runs a command in this process, in a folder that has what it names."""
    record, comments = posted
    bench.add_example_plugin()
    bench.add_humming()
    paths = [bench.folder / "site", ROOT / "docs/examples/plugin"]
    monkeypatch.setenv("PYTHONPATH", ":".join(map(str, paths)))
    monkeypatch.setattr(sys, "path", [*map(str, paths), *sys.path])
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(comments.encode())))
    monkeypatch.setattr("signal.signal", lambda *arguments: None)
    monkeypatch.chdir(bench.folder)
    plugin_code._plugins.cache_clear()

    def executed(words, config=""):
        Path("bench.toml").write_text(config)
        supply_functions(" ".join([*words, config]))
        supply_files(build_parser().parse_args(words), record)
        return main(words)

    yield executed
    plugin_code._plugins.cache_clear()
    for name in ("example", "humming_plugin"):
        sys.modules.pop(name, None)


def supply_functions(text):
    """The manual's own examples need packages and weights, and are run by their plugin's tests."""
    for file, name in re.findall(r"([\w-]+\.py):(\w+)", text):
        body = "time.sleep(0.02); return [0.1, -0.1] * 4000, 8000"
        Path(file).write_text(f"import time\ndef {name}(text, **options): {body}")


def supply_files(arguments, record):
    def named(*roles):
        values = (getattr(arguments, role, None) or [] for role in roles)
        names = [name for v in values for name in (v if isinstance(v, list) else [v])]
        for path in (Path(name) for name in names if name != "-"):
            if (ROOT / path).exists() and path.parts[0] == "results":
                shutil.copytree(ROOT / "results", "results", dirs_exist_ok=True)
            elif path.suffix:
                path.parent.mkdir(exist_ok=True)
                yield path

    for path in named("runs", "sources", "old", "new", "resume", "mine"):
        shutil.copy(record, path)
    for path in named("run"):
        if not path.exists():  # The slow test has put a real run there.
            shutil.copy(record, path)
            header, audio = read_record(record).header, default_audio_folder(path)
            audio.mkdir()
            (audio / audio_name(header, next(iter(header.sentences)), None)).touch()
    for path in named("corpus", "traffic"):
        is_json = path.suffix == ".jsonl"
        path.write_text("\n".join(json.dumps({"text": s}) if is_json else s for s in SENTENCES))
    for path in named("warm_up"):
        path.write_text("Hello there.")
    for path in named("shapes"):
        path.write_text(json.dumps({"model": "kokoro", "lengths": [1, 1, 2]}))
    for path in named("inspect"):
        path.touch()  # The slow test has put a real program there.


@pytest.fixture
def environments(private_cache):
    """Stands this interpreter in for each environment that a command takes for granted."""
    root = private_cache / "environments"

    def supply(words):
        removed = words[2:] if words[:2] == ("env", "remove") else ()
        of_models = ["parler"] * ("--model parler" in " ".join(words))
        for name in [*removed, *of_models, *re.findall(r"(?:\b|_)env=([\w.-]+)", " ".join(words))]:
            python = root / name / "bin/python"
            python.parent.mkdir(parents=True, exist_ok=True)
            python.write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} "$@"\n')
            python.chmod(0o755)
            described = msgspec.json.encode(Environment(name, "3", ()))
            (root / name / "bench-environment.json").write_bytes(described)

    yield supply
    shutil.rmtree(root, ignore_errors=True)


@pytest.mark.parametrize("command", COMMANDS, ids=str)
def test_a_command_succeeds_or_gets_as_far_as_its_work(
    command, execute, environments, monkeypatch, capsys
):
    def stop(*arguments, **keywords):
        raise WorkBegan

    environments(command.words)
    monkeypatch.setattr(subprocess.Popen, "__init__", stop)
    monkeypatch.setattr("tempfile.tempdir", str(Path.cwd()))
    try:
        status = execute(list(command.words), command.config)
    except WorkBegan:
        assert not is_cheap(command.words)
    else:
        assert status == 0, capsys.readouterr().err


def is_cheap(words):
    cheap = ("report", "decide", "board", "compare", "corpus show", "env list", "env remove")
    return " ".join(words).startswith(cheap) or "--resume" in words


def redirected(text, url):
    """No command may reach a server but the test's own, or start another."""
    serve = f"'{sys.executable}' '{ROOT / 'tests/speech_server.py'}' {{port}}"
    text = re.sub(r'(?<=command = ")[^"]*', serve, text)
    return re.sub(r'https?://(?!127\.0\.0\.1:\{port\})[^,\]\s"]+', url, text)


def made_small(words):
    small = list(words)
    if words[:2] == ("env", "create"):  # A runtime is a download of gigabytes.
        return [*words[:3], "pluggy"]
    if "--fail-slower" in words:  # One round cannot pass a gate.
        return [*words, "--scenarios", "novel"]
    if "--weights" in small and "random" not in small:
        small += ["--weights", "random"]
    if {"parler", "gpt-sovits"} & set(words):
        small += ["--weights", "random", "--model-option=size=small", "--model-option=steps=20"]
    if words[0] == "export" and "--model" not in words:  # Kokoro's take minutes and gigabytes.
        small += ["--model", "humming"]
    if words[0] == "tune" and "--backends" not in words:  # Kokoro's search takes ten minutes.
        small += ["--model", "piper"]
    if words[0] == "run" and "--replay" not in words:
        small += ["--scenarios", "repeat"]
    return small + SMALL.get(words[0], "").split()


@pytest.mark.slow(reason="installs environments and compiles Kokoro")
@pytest.mark.parametrize("command", [c for c in COMMANDS if not is_cheap(c.words)], ids=str)
def test_a_command_runs_or_lacks_only_hardware(command, execute, environments, environment, capsys):
    if "--model parler" in str(command):
        environment("parler")
    else:
        environments(command.words)
    if "--revisions" in command.words:
        supply_functions(" ".join([*command.words, command.config]))
        Project(Path.cwd()).commit({})
    if "--inspect" in command.words:
        assert execute(["export", "--model", "humming", "--out", "made"]) == 0
        for name in (word for word in command.words if word.endswith(".pte")):
            shutil.copy("made/embedding.pte", name)
    if command.words[0] == "transcribe":
        run = ("run", "--backends", "onnx", "--save-audio", "--out", command.words[1])
        assert execute(made_small(run)) == 0
    with serving() as server:
        words = [redirected(word, server.url) for word in made_small(command.words)]
        status = execute(words, redirected(command.config, server.url))
    shown = "".join(capsys.readouterr())
    if status:
        assert (status, "unavailable" in shown) == (1, True), shown
        assert not re.search(r"\b(failed|fallback|timeout|out-of-memory)\b", shown), shown


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_named_in_prose_have_those_flags(page):
    for span in re.findall(r"`(bench [^`]+)`", page.read_text(encoding="utf-8")):
        words = span.split()
        parser = PARSERS.get(" ".join(words[:3])) or PARSERS.get(" ".join(words[:2]))
        assert parser or words[1] in ("--help", "--version"), span
        flags = {word.partition("=")[0] for word in words[2:] if word.startswith("--")}
        assert flags <= set((parser or PARSERS["bench"])._option_string_actions), span


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_to_a_file_and_a_heading(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_commands_are_found_however_they_are_written():
    code = """
        gh pr view 12 | bench decide - --repeat-rate 10% > out.md   # a comment
        A=1 bench soak --backends \\
            'a[b=c;d]' && .venv/bin/bench list
        make bench    # isn't one
    """
    assert list(commands_in(code)) == [
        ("decide", "-", "--repeat-rate", "10%"),
        ("soak", "--backends", "a[b=c;d]"),
        ("list",),
    ]
    assert {"README.md", "--help"} < {command.place for command in COMMANDS}


@pytest.mark.parametrize("name", PARSERS)
def test_help_fits_80_columns_and_has_an_example_of_its_command(name, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    shown = PARSERS[name].format_help()
    assert name in shown.partition("\nexample:\n")[2]
    assert [line for line in shown.splitlines() if len(line) > 80] == []


def test_the_python_example_runs(tmp_path, monkeypatch, capsys):
    blocks = MarkdownIt().parse((ROOT / "docs/formats.md").read_text(encoding="utf-8"))
    (example,) = (block.content for block in blocks if block.info == "python")
    monkeypatch.chdir(tmp_path)
    exec(example, {})
    assert capsys.readouterr().out.startswith("fast novel 0.")


def test_the_contributors_page_names_real_files_and_every_package():
    named = set(re.findall(r"`([\w/.]+)`", (ROOT / "docs/contributing.md").read_text("utf-8")))
    files = {n: ROOT / ("." if n.startswith("tests/") else "bench") / n for n in named}
    assert [n for n, path in files.items() if n.endswith(".py") and not path.exists()] == []
    packages = {path.stem for path in ROOT.glob("bench/*") if not path.name.startswith("__")}
    assert packages - named == {"py"}  # py.typed
