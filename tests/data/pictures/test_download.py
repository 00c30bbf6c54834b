import gzip
import hashlib
import shutil
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from briskfit import UserError
from briskfit.data.pictures import official
from briskfit.data.pictures.idx import FILES


@pytest.fixture
def mirrors(tiny_sets, monkeypatch):
    """Point MNIST to mirrors on loopback, each named for its fault. Yields the requests too."""
    zipped = {f"{name}.gz": (tiny_sets / "MNIST/raw" / f"{name}.gz").read_bytes() for name in FILES}
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            _, fault, name = self.path.split("/")
            requests.append(fault)
            content = {"wrong": gzip.compress(b"other"), "portal": b"<html>"}.get(
                fault, zipped[name]
            )
            self.send_response(404 if fault == "gone" else 200)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content[: len(content) // 2] if fault == "cut" else content)

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    checksums = tuple(hashlib.sha256(gzip.decompress(one)).hexdigest() for one in zipped.values())
    monkeypatch.setenv("BRISKFIT_DATA", "cache")
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    def use(*faults, port=server.server_port):
        urls = tuple(f"http://127.0.0.1:{port}/{fault}/" for fault in faults)
        monkeypatch.setitem(
            official.SETS,
            "mnist",
            replace(official.SETS["mnist"], mirrors=urls, checksums=checksums),
        )
        return requests

    yield use
    server.shutdown()
    server.server_close()


def cached():
    return sorted(path.name for path in Path("cache/MNIST/raw").iterdir() if path.name != ".lock")


def test_bad_mirrors_are_passed_over(mirrors):
    mirrors("gone", "cut", "wrong", "portal", "good")
    dataset = official.load_official("mnist")
    assert (dataset.inputs.shape, dataset.notes, cached()) == ((300, 1, 28, 28), [], sorted(FILES))


def test_two_at_once_download_each_file_once(mirrors):
    requests = mirrors("good")
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(official.load_official, ["mnist"] * 2))
    assert len(requests) == 4


def test_a_failed_download_leaves_nothing(mirrors):
    mirrors("cut", "wrong")
    with pytest.raises(UserError, match="wrong checksum"):
        official.load_official("mnist")
    assert cached() == []


def test_offline_the_message_says_what_to_put_where(mirrors, cli):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        mirrors("good", port=closed.getsockname()[1])
        answer = cli("train", "data=mnist")
    assert answer.code == 2
    assert all(part in answer.err for part in ("cache/MNIST/raw", "BRISKFIT_DATA", *FILES))


def test_a_damaged_file_is_named(tiny_sets, monkeypatch):
    shutil.copytree(tiny_sets, "data")
    monkeypatch.setenv("BRISKFIT_DATA", "data")
    path = Path("data/MNIST/raw") / f"{FILES[0]}.gz"
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(UserError, match=f"{FILES[0]}.gz is damaged"):
        official.load_official("mnist")


def test_one_set_in_the_others_folder_is_refused(real_data, monkeypatch):
    Path("data").mkdir()
    Path("data/MNIST").symlink_to(real_data / "FashionMNIST")
    monkeypatch.setenv("BRISKFIT_DATA", "data")
    with pytest.raises(UserError, match="is FashionMNIST's"):
        official.load_official("mnist")
