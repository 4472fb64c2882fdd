"""The playbook fetch, and its downloads, against a mirror on the loopback address."""

import hashlib
import http.server
import json
import subprocess
import threading
from pathlib import Path
from urllib.parse import unquote

import pytest

from helpers.clusters import NEW, OLD
from helpers.environments import playbook_program
from plugins.module_utils.rules.findings import Failure
from plugins.module_utils.rules.inputs import fetches
from plugins.module_utils.rules.releases.distributions import RKE2
from plugins.module_utils.rules.releases.routes import Hop
from plugins.module_utils.rules.releases.versions import Version
from plugins.plugin_utils.releases import downloads
from plugins.plugin_utils.releases.channels import ChannelServer

SUMS, TARBALL, IMAGES = "sha256sum-amd64.txt", "rke2.linux-amd64.tar.gz", "rke2-images.linux-amd64.tar.zst"


class Handler(http.server.BaseHTTPRequestHandler):
    def do_HEAD(self):
        mirror, path = self.server, unquote(self.path)
        start = int(self.headers.get("Range", "=0-").split("=")[1][:-1]) if mirror.has_ranges else 0
        channel, body = mirror.channels.get(path.removeprefix("/channels/")), mirror.files.get(path)
        status = 302 if channel else 404 if body is None else 416 if start >= len(body) else 206 if start else 200
        body = body[start:] if status < 300 else b""
        self.send_response(status)
        self.send_header("Location", f"/tag/{channel}")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        return body

    def do_GET(self):
        body = self.do_HEAD()
        if not self.path.endswith(".txt"):
            body = body[: self.server.breaks_after]
            self.server.sent += len(body)
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def content(release, name):
    return f"{name} of {release}\n".encode() * 100


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.channels, server.sent, server.has_ranges, server.breaks_after = {}, {}, 0, True, None
        server.url = f"http://127.0.0.1:{server.server_port}"
        for release in (OLD, NEW):
            files = {name: content(release, name) for name in (TARBALL, IMAGES)}
            files[SUMS] = "".join(f"{hashlib.sha256(x).hexdigest()}  {name}\n" for name, x in files.items()).encode()
            server.files.update({f"/{release}/{name}": x for name, x in files.items()})
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def download(mirror, *names):
    taking = downloads.Download(Version.parse(NEW), f"{mirror.url}/{NEW}", Path("to"), None, lambda *_: None)
    return dict(taking.files([SUMS, *(names or [IMAGES])]))


def held(folder="to"):
    return sorted(str(path.relative_to(folder)) for path in Path(folder).rglob("*") if path.is_file())


def test_a_download_that_breaks_off_again_and_again_sends_no_byte_twice(mirror):
    mirror.breaks_after = 500
    assert download(mirror)[IMAGES] == downloads.FETCHED
    assert (Path("to", IMAGES).read_bytes(), mirror.sent) == (content(NEW, IMAGES), len(content(NEW, IMAGES)))


def test_a_download_that_gets_nowhere_ends_and_the_next_goes_on_from_there(mirror):
    mirror.breaks_after, mirror.has_ranges = 500, False
    with pytest.raises(Failure, match="artifact-unreachable"):
        download(mirror)
    assert IMAGES not in held()
    mirror.breaks_after, mirror.has_ranges, mirror.sent = None, True, 0
    download(mirror)
    assert (held(), mirror.sent) == ([IMAGES, SUMS], len(content(NEW, IMAGES)) - 500)


@pytest.mark.parametrize("has_ranges", [True, False])
@pytest.mark.parametrize("left", [b"another file", b"x" * 10**5, content(NEW, IMAGES)], ids=["short", "long", "whole"])
def test_whatever_an_earlier_download_left_the_file_ends_up_right(mirror, left, has_ranges):
    Path("to").mkdir()
    Path("to", f".{IMAGES}.part").write_bytes(left)
    mirror.has_ranges = has_ranges
    download(mirror)
    assert (held(), Path("to", IMAGES).read_bytes()) == ([IMAGES, SUMS], content(NEW, IMAGES))


def test_what_is_there_is_skipped_unless_it_is_damaged(mirror):
    download(mirror, IMAGES, TARBALL)
    Path("to", TARBALL).write_text("damaged")
    mirror.sent = 0
    assert list(download(mirror, IMAGES, TARBALL).values()) == [downloads.PRESENT, downloads.PRESENT, downloads.FETCHED]
    assert mirror.sent == len(content(NEW, TARBALL))


def test_a_file_that_is_corrupt_at_the_source_never_gets_its_name(mirror):
    mirror.files[f"/{NEW}/{IMAGES}"] = b"corrupt"
    with pytest.raises(Failure, match="artifact-corrupt"):
        download(mirror)
    assert held() == [SUMS]


def test_a_channel_without_public_files_is_explained_with_the_revision_that_has_them(mirror):
    mirror.channels["v1.32"] = "v1.32.3+rke2r2"
    server = ChannelServer(RKE2, "amd64", f"{mirror.url}/channels", mirror.url, "")
    assert str(server.hop("v1.32")) == OLD
    with pytest.raises(Failure) as refusal:
        server.target("v1.32")
    assert "names v1.32.3+rke2r2, which has no files" in str(refusal.value)
    assert f"-e evenkeel_version={OLD}" in str(refusal.value)


def test_a_download_that_was_killed_just_before_its_end_is_not_repeated(mirror):
    Path("to").mkdir()
    Path("to", f".{IMAGES}.part").write_bytes(content(NEW, IMAGES))
    assert (download(mirror)[IMAGES], mirror.sent) == (downloads.FETCHED, 0)


@pytest.mark.parametrize("name", ["mirror", "artifacts", "channel_url"])
@pytest.mark.parametrize("start", ["htp://", "https:/", "https//", ""])
def test_a_url_with_a_slip_in_its_scheme_is_refused_without_its_password(name, start):
    with pytest.raises(Failure, match="neither a folder nor a URL") as refusal:
        files(**{name: f"{start}bob:hunter2@mirror.example/rke2"})
    assert "hunter2" not in str(refusal.value)


def files(version=NEW, **given):
    chosen = fetches.read({"version": version, "artifacts": "to", **given})
    return fetches.with_files([Hop(Version.parse(version))], chosen)[0].files


def test_the_files_follow_from_the_architectures_and_image_sets():
    assert files(architectures="x86_64, aarch64", image_sets="Core,rke2-images-cilium")[4:] == [
        "sha256sum-arm64.txt",
        "rke2.linux-arm64.tar.gz",
        "rke2-images-cilium.linux-arm64.tar.zst",
        "rke2-images-core.linux-arm64.tar.zst",
    ]
    assert files(image_sets="none") == [SUMS, TARBALL, "rke2-images-all.linux-amd64.txt"]
    assert files("v1.33.4+k3s1", architectures="armhf")[1:] == ["k3s-armhf", "k3s-airgap-images-arm.tar.zst"]
    assert "rke2-images-ingress-nginx.linux-amd64.tar.zst" in files("v1.36.1+rke2r1")


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ({"image_sets": "weave"}, "no image set weave"),
        ({"architectures": "arm"}, "RKE2 has no release for arm"),
        ({"artifacts": ""}, "must name the folder"),
        ({"artifacts": "https://mirror.example"}, "goes in evenkeel_mirror"),
        ({"from": "stable"}, "give the version that the cluster runs"),
        ({"from": "report.json", "image_sets": "core"}, "would have no effect"),
    ],
)
def test_bad_input_is_refused(given, said):
    with pytest.raises(Failure, match=said):
        files(**given)


def report(*hops):
    return json.dumps({"target": NEW, "route": [{"release": x, "reason": "so", "files": names} for x, names in hops]})


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_report_is_read_however_it_was_saved(encoding):
    route = fetches.route_in_report(report(("v1.32", [SUMS]), (NEW, [SUMS])).encode(encoding), "it")
    assert [(hop.name, hop.is_settled) for hop in route] == [("v1.32", False), (NEW, True)]


@pytest.mark.parametrize("text", ["", "[]", "{}", '{"route": [1]}', report((NEW, ["../../etc/passwd"]))])
def test_a_file_that_is_no_preflights_report_is_refused(text):
    with pytest.raises(Failure, match="bad-input"):
        fetches.route_in_report(text.encode(), "it")


def fetch(mirror, *words, status=0):
    given = f"evenkeel_artifacts=to evenkeel_mirror={mirror.url} evenkeel_channel_url={mirror.url}/channels"
    command = [playbook_program(), "evenkeel.cluster.fetch", "-e", given, *words]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False, timeout=120)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout


def test_the_playbook_fills_a_folder_for_every_hop_and_then_has_nothing_to_do(mirror):
    mirror.channels["v1.32"] = OLD
    words = ["-e", f"evenkeel_from=1.31 evenkeel_version={NEW}"]
    assert ("6 files would be fetched" in fetch(mirror, *words, "--check"), Path("to").exists()) == (True, False)
    assert f"{OLD}, as a server cannot skip v1.32" in fetch(mirror, *words)
    assert held() == [f"{release}/{name}" for release in (OLD, NEW) for name in (IMAGES, TARBALL, SUMS)]
    mirror.channels.clear()
    assert "changed=0" in fetch(mirror, *words)


def test_the_playbook_gets_what_it_can_and_names_the_rest(mirror):
    Path("report.json").write_text(report(("v1.32.9+rke2r1", [SUMS, TARBALL]), (NEW, [SUMS, TARBALL])))
    assert "does not have v1.32.9+rke2r1" in fetch(mirror, "-e", "evenkeel_from=report.json", status=2)
    assert held() == [f"{NEW}/{TARBALL}", f"{NEW}/{SUMS}"]


def test_the_playbook_refuses_a_misspelt_variable(mirror):
    said = fetch(mirror, "-e", f"evenkeel_version={NEW} evenkeel_architecture=arm64", status=2)
    assert ("did you mean evenkeel_architectures?" in said, Path("to").exists()) == (True, False)
