import hashlib
import io
import tarfile
import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest
import yaml

from scsl_cli import load_dataset
from tests.support.models import SMALL_IMAGE_MODEL, save_tiny_detector
from tests.support.publishers import write_image, write_voc_lists


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture
def offer(folder):
    """Serves a file on loopback, and gives the options that make voc-public download it."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()

        def options(name, checksum=None):
            checksum = checksum or hashlib.md5(Path(name).read_bytes()).hexdigest()
            url = f"http://127.0.0.1:{server.server_port}/{name}"
            download = {"url": url, "checksum": f"md5:{checksum}", "into": "data/voc2007"}
            return ["-c", "voc-public", "--set", f"dataset.download={yaml.safe_dump([download])}"]

        yield options
        server.shutdown()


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
    assert "model-labelled" in scsl("train -m regression", offer("voc.tar"), models).out


def test_a_wrong_checksum_keeps_nothing(scsl, offer):
    Path("voc.tar").write_text("changed")
    assert "does not match" in scsl.error("prepare --download", offer("voc.tar", "0" * 32))
    assert not list(Path("data/voc2007").iterdir())


@pytest.mark.parametrize("name", ["climbs.tar", "link.tar", "climbs.zip"])
def test_an_archive_cannot_write_outside_its_folder(scsl, offer, name):
    with tarfile.open("climbs.tar", "w") as climbs, tarfile.open("link.tar", "w") as link:
        climbs.addfile(tarfile.TarInfo("../outside"), io.BytesIO())
        member = tarfile.TarInfo("link")
        member.type, member.linkname = tarfile.SYMTYPE, ".."
        link.addfile(member)
    with zipfile.ZipFile("climbs.zip", "w") as archive:
        archive.writestr("../outside", "")
    assert "is not unpacked" in scsl.error("prepare --download", offer(name))
    assert [path.name for path in Path("data").rglob("*") if path.name != name] == ["voc2007"]
