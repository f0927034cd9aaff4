import hashlib
import io
import shutil
import tarfile
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import pytest
import yaml
from scipy.io import savemat

from scsl_cli import load_dataset
from scsl_cli.common.errors import InputError
from scsl_cli.config.loading import ConfigFile
from scsl_cli.datasets import download
from scsl_cli.datasets.download import Download
from scsl_cli.datasets.sources.publisher import PublisherFiles
from tests.support.models import SMALL_IMAGE_MODEL, save_tiny_detector
from tests.support.publishers import write_image, write_voc_lists

HELLO = b"hello\n"
HELLO_MD5 = hashlib.md5(HELLO).hexdigest()


class Handler(SimpleHTTPRequestHandler):
    """Serves the folder, once it has gone through the server's `mishaps`."""

    def do_GET(self):
        self.server.requests += 1
        mishap = self.server.mishaps.pop(0) if self.server.mishaps else None
        if mishap is None:
            super().do_GET()
        elif isinstance(mishap, int):
            self.send_error(mishap)
        elif mishap == "moved":
            self.send_response(302)
            self.send_header("Location", "/hello.txt")
            self.end_headers()
        elif mishap == "cut short":
            self.send_response(200)
            self.send_header("Content-Length", "100")
            self.end_headers()

    def translate_path(self, path):
        """As a proxy, it is asked for the whole address."""
        self.server.asked = path, self.headers
        return super().translate_path(urlsplit(path).path)

    def end_headers(self):
        if self.path.endswith(".gz"):  # as Apache's AddEncoding does
            self.send_header("Content-Encoding", "gzip")
        if self.server.disposition:
            self.send_header("Content-Disposition", self.server.disposition)
        super().end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def server(folder, monkeypatch):
    monkeypatch.setattr(download, "BACKOFF_SECONDS", 0)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    Path("hello.txt").write_bytes(HELLO)
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as running:
        running.requests, running.mishaps, running.disposition = 0, [], None
        running.url = f"http://127.0.0.1:{running.server_port}"
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        yield running
        running.shutdown()


def md5_of(name):
    return hashlib.md5(Path(name).read_bytes()).hexdigest()


def fetch(server, name="hello.txt", checksum=HELLO_MD5):
    Download(url=f"{server.url}/{name}", checksum=checksum).fetch()


def downloads_option(entries):
    return ["--set", f"dataset.download={yaml.safe_dump(entries)}"]


@pytest.fixture
def offer(server):
    """Gives the options that make voc-public download a file from loopback."""

    def options(name):
        entry = {"url": f"{server.url}/{name}", "checksum": md5_of(name), "into": "data/voc2007"}
        return ["-c", "voc-public", *downloads_option([entry])]

    return options


def packaged_downloads(server, config):
    """The config's own entries, pointed at loopback."""
    entries = ConfigFile.read(config).keys["dataset"]["download"]
    return [entry | {"url": f"{server.url}/{entry['url'].rpartition('/')[2]}"} for entry in entries]


@pytest.mark.parametrize("config", ["wiki", "wiki-1300"])
def test_the_checksums_of_wiki_are_those_of_its_files(scsl, server, real_data, folder, config):
    for file in (real_data / "wiki").iterdir():
        shutil.copyfile(file, folder / file.name)
    scsl(f"prepare --download -c {config}", downloads_option(packaged_downloads(server, config)))
    dataset = load_dataset(f"data/{config}.h5")
    assert len(dataset.train) + len(dataset.test) == 2866


def test_voc_from_its_four_downloads(scsl, server, folder, mean_colours):
    listed = write_voc_lists(folder / "kit")
    for (name, (ids, _)), tag_file in zip(listed.items(), ("train.mat", "test.mat"), strict=True):
        with tarfile.open(f"VOC{name}_06-Nov-2007.tar", "w") as archive:
            for image in ids:
                write_image(f"kit/VOC2007/JPEGImages/{image}.jpg", int(image))
            archive.add("kit", "VOCdevkit")
        records = [(f"{image}.jpg", np.array([1, 1 + int(image)])) for image in ids]
        records = np.array(records, [("filename", object), ("taglist", object)])
        savemat(tag_file, {"D1": records[:3], "D2": records[3:]})
    entries = packaged_downloads(server, "voc")
    for entry in entries:
        entry["checksum"] = md5_of(entry["url"].rpartition("/")[2])
    scsl("prepare --download -c voc", downloads_option(entries))
    dataset = load_dataset("data/voc.h5")
    assert dataset.widths == {"image": 3, "text": 798}
    assert dataset.provenance["cites"] == ["everingham2010pascal", "hwang2010accounting"]


def test_voc_public_from_an_archive_to_a_table(scsl, folder, offer):
    save_tiny_detector("detector")
    for ids, _ in write_voc_lists(folder / "kit").values():
        for image in ids:
            write_image(
                f"kit/VOC2007/JPEGImages/{image}.jpg", np.array([7, 23, 41]) * int(image) % 190
            )
    with tarfile.open("voc.tar", "w") as archive:
        archive.add("kit", "VOCdevkit")
    models = f"--set dataset.source.image.model={SMALL_IMAGE_MODEL} "
    models += "--set dataset.source.text.detector=detector"
    scsl("prepare --download", offer("voc.tar"), models)
    dataset = load_dataset("data/voc-public.h5")
    assert dataset.widths == {"image": 512, "text": 3}
    assert (dataset.train.labels.sum(axis=1) > 1).all()
    assert np.asarray(dataset.train.views["text"]).max(axis=1) == pytest.approx(1)
    train = "train -m regression --set evaluation.relevance=exact"  # every image has a person
    assert "model-labelled" in scsl(train, offer("voc.tar"), models).out


@pytest.mark.parametrize(
    "checksum",
    [
        HELLO_MD5.upper(),
        hashlib.sha1(HELLO).hexdigest(),
        hashlib.sha256(HELLO).hexdigest(),
        f"sha512:{hashlib.sha512(HELLO).hexdigest()}",
        "git:ce013625030ba8dba906f756967f9e9ca394464a",  # from git hash-object
    ],
)
def test_every_kind_of_checksum_and_a_second_fetch_is_silent(server, caplog, monkeypatch, checksum):
    fetch(server, checksum=checksum)
    fetch(server, checksum=checksum)
    monkeypatch.delattr(Download, "_checksum_of")
    fetch(server, checksum=checksum)
    assert Path("data/hello.txt").read_bytes() == HELLO
    assert (server.requests, len(caplog.messages)) == (1, 1)


@pytest.mark.parametrize("checksum", ["abc", f"sha256:{HELLO_MD5}", "g" * 32])
def test_what_is_no_checksum_is_refused(server, checksum):
    with pytest.raises(ValueError, match="is not a checksum"):
        fetch(server, checksum=checksum)


def test_passing_failures_are_retried(server):
    server.mishaps = [503, "cut short", "no answer"]
    fetch(server)
    assert Path("data/hello.txt").read_bytes() == HELLO


@pytest.mark.parametrize(
    ("mishaps", "checksum", "cause", "requests"),
    [
        ([429] * 9, HELLO_MD5, "too many 429", 4),
        (["cut short"] * 9, HELLO_MD5, "could not be downloaded", 4),
        (["moved"] * 30, HELLO_MD5, "too many redirects", 21),
        ([404], HELLO_MD5, "answered 404", 1),
        ([], "0" * 32, "does not match", 1),
    ],
)
def test_a_failed_download_keeps_nothing(server, mishaps, checksum, cause, requests):
    server.mishaps = list(mishaps)
    with pytest.raises(InputError, match=cause):
        fetch(server, checksum=checksum)
    assert server.requests == requests
    assert not list(Path("data").iterdir())


def test_redirects_are_followed(server):
    server.mishaps = ["moved"] * 5
    fetch(server, "old.txt")
    assert Path("data/old.txt").read_bytes() == HELLO


@pytest.mark.parametrize(
    ("address", "disposition", "mishaps", "keys", "name"),
    [
        ("12345", 'attachment; filename="my set.txt"', [], {}, "my set.txt"),
        ("12345", "attachment; filename*=UTF-8''caf%C3%A9.txt", [], {}, "café.txt"),
        ("12345", 'attachment; filename="../../up.txt"', [], {}, "up.txt"),
        ("12345", None, ["moved"], {}, "hello.txt"),
        ("get.php?file=set.txt", None, [], {}, "set.txt"),
        ("set.txt/content", None, [], {}, "set.txt"),
        ("12345", None, [], {}, "12345"),
        ("12345", "attachment; filename=other.txt", [], {"save_as": "mine.txt"}, "mine.txt"),
    ],
)
def test_an_address_that_does_not_end_in_the_name(
    server, address, disposition, mishaps, keys, name
):
    served = Path(urlsplit(address).path)
    served.parent.mkdir(exist_ok=True)
    served.write_bytes(HELLO)
    server.disposition, server.mishaps = disposition, list(mishaps)
    for _ in range(2):
        Download(url=f"{server.url}/{address}", checksum=HELLO_MD5, **keys).fetch()
    assert {path.name: path.read_bytes() for path in Path("data").glob("[!.]*")} == {name: HELLO}
    assert server.requests == 1 + len(mishaps)


@pytest.mark.parametrize("kind", ["zip", "gztar"])
def test_a_nameless_archive_is_known_by_its_contents(server, kind):
    Path(shutil.make_archive("set", kind, base_dir="hello.txt")).rename("1")
    np.savez("arrays.npz", x=np.ones(2))
    Path("arrays.npz").rename("2")
    for name in "12":
        fetch(server, name, md5_of(name))
    assert {path.name for path in Path("data").glob("[!.]*")} == {"1", "2", "hello.txt"}


def test_a_name_from_the_server_displaces_no_file(server):
    fetch(server)
    Path("12345").write_text("other")
    server.disposition = "attachment; filename=hello.txt"
    with pytest.raises(InputError, match="save_as"):
        fetch(server, "12345", md5_of("12345"))
    assert Path("data/hello.txt").read_bytes() == HELLO


def test_the_proxy_of_the_environment_is_used(server, monkeypatch):
    monkeypatch.setenv("http_proxy", server.url.replace("//", "//me:secret@"))
    fetch(server)
    assert server.asked[0] == "/hello.txt"  # no_proxy names the server
    Path("data/hello.txt").unlink()
    monkeypatch.setenv("no_proxy", "")
    fetch(server)
    path, headers = server.asked
    assert path == f"{server.url}/hello.txt"
    assert headers["Proxy-Authorization"] == "Basic bWU6c2VjcmV0"


def test_a_login_in_the_address_is_sent(server):
    Download(
        url=f"{server.url.replace('//', '//me:secret@')}/hello.txt", checksum=HELLO_MD5
    ).fetch()
    assert server.asked[1]["Authorization"] == "Basic bWU6c2VjcmV0"


def test_a_content_encoding_does_not_change_the_publishers_bytes(server):
    with tarfile.open("set.tar.gz", "w:gz") as archive:
        archive.add("hello.txt")
    fetch(server, "set.tar.gz", md5_of("set.tar.gz"))
    assert Path("data/set.tar.gz").read_bytes() == Path("set.tar.gz").read_bytes()
    assert Path("data/hello.txt").read_bytes() == HELLO


def test_jobs_that_download_at_once_all_succeed(server):
    with zipfile.ZipFile("set.zip", "w") as archive:
        archive.writestr("set/and so on...txt", HELLO)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: fetch(server, "set.zip", md5_of("set.zip")), range(4)))
    assert {path.name for path in Path("data").glob("[!.]*")} == {"set", "set.zip"}
    assert Path("data/set/and so on...txt").read_bytes() == HELLO


def test_a_file_of_the_users_is_moved_aside(server):
    fetch(server)
    Path("data/hello.txt").write_text("mine")
    fetch(server)
    assert Path("data/hello.txt").read_bytes() == HELLO
    assert Path("data/hello.txt.old").read_text() == "mine"


@pytest.mark.parametrize("name", ["my data.tar", "[1] data.tar.gz"])
def test_an_archive_is_unpacked_whenever_its_files_are_missing(server, name):
    with tarfile.open(name, "w") as archive:
        archive.add("hello.txt", "set/hello.txt")
    entry = Download(url=f"{server.url}/{name.replace(' ', '%20')}", checksum=md5_of(name))
    for _ in range(2):
        entry.fetch()
        Path("data/set/hello.txt").unlink()
    entry.fetch()
    entry.path.unlink()
    entry.fetch()
    assert Path("data/set/hello.txt").read_bytes() == HELLO and server.requests == 1


@pytest.mark.parametrize("name", ["climbs.tar", "link.tar", "cut.tar"])
def test_a_faulty_archive_leaves_nothing_of_itself(scsl, offer, name):
    member = tarfile.TarInfo("../outside" if name == "climbs.tar" else "second")
    if name == "link.tar":
        member.type, member.linkname = tarfile.SYMTYPE, ".."
    else:
        member.size = 5000
    with tarfile.open(name, "w") as archive:
        archive.add("hello.txt")
        archive.addfile(member, io.BytesIO(bytes(member.size)))
    if name == "cut.tar":
        Path(name).write_bytes(Path(name).read_bytes()[:5000])
    assert "is not unpacked" in scsl.error("prepare --download", offer(name))
    assert {path.name for path in Path("data").rglob("*")} == {"voc2007", name}


def test_a_zip_cannot_write_outside_its_folder(server):
    with zipfile.ZipFile("climbs.zip", "w") as archive:
        archive.writestr("../../outside", "")
    fetch(server, "climbs.zip", md5_of("climbs.zip"))
    assert list(Path().rglob("outside")) == [Path("data/outside")]


def test_what_a_killed_job_half_unpacked_is_not_read(folder):
    for name in (f"{download.UNPACKING}x/kit/a.txt", "kit/b.txt"):
        (folder / name).parent.mkdir(parents=True)
        (folder / name).touch()
    assert PublisherFiles(folder, "").names == ["b.txt"]
