"""Downloads through the real client, with its default settings, from a hub on loopback."""

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.request import urlretrieve

import pytest
from huggingface_hub import constants, file_download

from bench import HubFile, Unavailable

FILE, CONTENT = HubFile("someone/model", "weights.bin"), b"the published weights"
DAMAGED = CONTENT.upper()
SHA256 = hashlib.sha256(CONTENT).hexdigest()
LINKS = {"xet": 2, "lfs": 1, "git": 1, "no symlinks": 0}
"""By layout, how many links lead to the content."""


class Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        hub = self.server
        self.send_response(200)
        self.send_header("Content-Length", str(len(CONTENT)))
        self.send_header("X-Repo-Commit", hub.commit)
        self.send_header("ETag", "1" * 40 if hub.layout == "git" else SHA256)
        if hub.layout in ("xet", "no symlinks"):
            self.send_header("X-Xet-Hash", "ab" * 32)
            self.send_header("X-Xet-Refresh-Route", f"{hub.url}/token")
        self.end_headers()

    def do_GET(self):
        if not self.path.endswith(FILE.name):
            return self.send_error(404)
        self.server.downloads += 1
        self.do_HEAD()
        return self.wfile.write(self.server.content)

    def log_message(self, *_):
        pass


@pytest.fixture(params=LINKS)
def hub(request, tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as hub:
        hub.layout, hub.content, hub.commit, hub.downloads = request.param, CONTENT, "c" * 40, 0
        hub.url = f"http://127.0.0.1:{hub.server_port}"
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, hub.url)
        for name, value in {  # The client read its variables as it was imported.
            "ENDPOINT": hub.url,
            "HUGGINGFACE_CO_URL_TEMPLATE": template,
            "HF_HUB_CACHE": str(tmp_path),
            "HF_HUB_OFFLINE": False,
            "HF_HUB_DISABLE_XET": False,
            "HF_HUB_DISABLE_SYMLINKS": hub.layout == "no symlinks",
        }.items():
            monkeypatch.setattr(constants, name, value)
        monkeypatch.setattr(  # Only Xet's transport is replaced.
            file_download,
            "xet_get",
            lambda incomplete_path, **_: urlretrieve(f"{hub.url}/{FILE.name}", incomplete_path),
        )
        threading.Thread(target=hub.serve_forever, args=(0.01,)).start()
        yield hub
        hub.shutdown()


def damage(path):
    path.chmod(0o644)
    path.write_bytes(DAMAGED)


def count_links(path):
    return 1 + count_links(path.parent / path.readlink()) if path.is_symlink() else 0


def test_a_file_is_downloaded_once_and_then_needs_no_network(hub, monkeypatch):
    fetched = FILE.fetch(print)
    assert (fetched.sha256, count_links(fetched.path)) == (SHA256, LINKS[hub.layout])
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert FILE.local() == FILE.fetch(pytest.fail) == fetched
    assert hub.downloads == 1


def test_a_damaged_file_is_downloaded_again(hub):
    damage(FILE.fetch(print).path)
    assert FILE.local() is None
    assert FILE.fetch(print).path.read_bytes() == CONTENT
    assert (FILE.local().sha256, hub.downloads) == (SHA256, 2)


@pytest.mark.parametrize("hub", ["xet", "lfs"], indirect=True)
def test_a_damaged_blob_is_not_reused_for_a_new_snapshot(hub):
    damage(path := FILE.fetch(print).path)
    path.unlink()
    hub.commit = "d" * 40
    assert FILE.fetch(print).path.read_bytes() == CONTENT


@pytest.mark.parametrize("hub", ["xet", "lfs"], indirect=True)
def test_a_file_that_arrives_damaged_is_refused(hub):
    hub.content = DAMAGED
    with pytest.raises(Unavailable, match="does not have the hash"):
        FILE.fetch(print)


@pytest.mark.parametrize("hub", ["no symlinks"], indirect=True)
def test_a_download_needs_no_cache_of_ours(hub, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("BENCH_CACHE_DIR", str(tmp_path / "file/cache"))
    assert FILE.fetch(print) == FILE.local()
