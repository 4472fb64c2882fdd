"""Importing an archive once: the rules, and what a host does with its files and pins."""

import gzip
import io
import json
import tarfile

import pytest
import zstandard

from helpers.clusters import NEW, OLD
from plugins.module_utils.host import archive_files, image_cache, images, journal, previous, staged_archives
from plugins.module_utils.host.installation import Installation
from plugins.module_utils.host.staged_archives import StagedArchives
from plugins.module_utils.rules.findings import Failure
from plugins.module_utils.rules.releases import image_imports
from plugins.module_utils.rules.releases.image_imports import Archive
from plugins.module_utils.rules.releases.versions import Version

FILE = "rke2-images.linux-amd64.tar.gz"
PAUSE = "docker.io/rancher/mirrored-pause:3.6"
CONTAINERDS, SERVICES = "io.cri-containerd.pinned=pinned", "io.cattle.rke2.pinned=pinned"


@pytest.mark.parametrize(
    ("release", "has_cache"),
    [("1.29.15", False), ("1.30.12", False), ("1.30.13", True), ("1.32.4", False), ("1.33.1", True), ("1.34.0", True)],
)
def test_which_releases_read_the_cache(release, has_cache):
    assert image_imports.has_cache(Version.parse(f"v{release}+k3s1")) == has_cache


def test_a_cache_entry_has_upstreams_form():
    assert image_imports.cache_entries([Archive("/a.tar", 7, 1782237952, [PAUSE])]) == {
        "/a.tar": {"size": 7, "modTime": "2026-06-23T18:05:52Z", "images": [PAUSE]}
    }


@pytest.mark.parametrize(
    ("name", "full"),
    [
        ("rancher/pause:1", "docker.io/rancher/pause:1"),
        ("busybox:1.3", "docker.io/library/busybox:1.3"),
        ("index.docker.io/rancher/pause:1", "docker.io/rancher/pause:1"),
        ("mirror:5000/pause:1", "mirror:5000/pause:1"),
    ],
)
def test_dockers_short_names_are_completed(name, full):
    assert image_imports.full_name(name) == full


def test_an_image_is_also_named_by_its_digest_and_under_the_default_registry():
    assert set(image_imports.further_names({PAUSE: "sha256:1"}, "mirror:5000")) == {
        "docker.io/rancher/mirrored-pause@sha256:1",
        "mirror:5000/rancher/mirrored-pause:3.6",
        "mirror:5000/rancher/mirrored-pause@sha256:1",
    }


def saved(*names):
    """As `docker save` writes it: the list comes after the layers."""
    content, listed = io.BytesIO(), json.dumps([{"RepoTags": list(names)}, {"RepoTags": None}]).encode()
    with tarfile.open(fileobj=content, mode="w") as archive:
        for name, data in (("layer.tar", bytes(3 << 20)), ("manifest.json", listed)):
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return content.getvalue()


@pytest.mark.parametrize(
    ("name", "pack"), [("a.tar", bytes), ("a.tgz", gzip.compress), ("a.tar.zst", zstandard.compress)]
)
def test_an_archives_images_are_read_whichever_way_it_is_compressed(name, pack):
    file = io.BytesIO(pack(saved("rancher/mirrored-pause:3.6")))
    assert archive_files.image_names(archive_files.blocks(file, name)) == [PAUSE]


def runtime_of(release):
    return f"docker.io/rancher/rke2-runtime:{Version.parse(release).tag}"


class Node:
    """A data dir, and a containerd that only keeps each image's labels."""

    def __init__(self, folder):
        self.installed = Installation("server", folder / "rke2", folder / "unit", {"data-dir": str(folder)})
        self.installed.images.mkdir(parents=True)
        (self.installed.images / FILE).write_bytes(gzip.compress(saved(runtime_of(OLD), PAUSE)))
        self.labels = {name: {CONTAINERDS, SERVICES} for name in (runtime_of(OLD), PAUSE)}
        self.archives, self.imports = StagedArchives(self.installed, Version.parse(NEW)), 0
        self.cache = self.installed.images / ".cache.json"

    def load(self, _installed, archive):
        self.imports += 1
        with archive.open("rb") as file:
            names = archive_files.image_names(archive_files.blocks(file, archive.name))
        self.labels = {**{name: set() for name in names}, **self.labels}
        return names

    def label(self, commands):
        for *_, name, containerds, services in commands:
            self.labels[name] = {containerds, services} & {CONTAINERDS, SERVICES}

    def stage(self, release=NEW):
        source = self.installed.store / Version.parse(NEW).tag / "staged" / FILE
        source.parent.mkdir(parents=True, exist_ok=True)
        if not source.exists():
            source.write_bytes(gzip.compress(saved(runtime_of(release), PAUSE)))
        has_worked = self.archives.add(source)
        self.archives.read_older()
        return has_worked

    def swap(self):
        skipped = self.archives.hold_for_start(with_older=True)
        self.archives.put_in_place()
        image_cache.write(self.installed, skipped)
        return len(skipped)

    def files(self):
        return len(list(self.installed.images.iterdir()))


@pytest.fixture
def node(tmp_path, monkeypatch):
    made = Node(tmp_path)
    monkeypatch.setattr(journal, "FOLDER", tmp_path / "journal")
    monkeypatch.setattr(images, "containerd_runs", lambda: True)
    monkeypatch.setattr(images, "present", lambda _: {x: images.Image(x, list(y)) for x, y in made.labels.items()})
    monkeypatch.setattr(images, "add_further_names", lambda *_: None)
    monkeypatch.setattr(images, "load", made.load)
    monkeypatch.setattr(images, "run_each", made.label)
    return made


def test_a_staged_archive_is_imported_once_and_pinned_and_the_service_does_not_see_it(node):
    assert (node.stage(), node.stage(), node.imports, node.files()) == (True, False, 1, 1)
    assert node.labels[runtime_of(NEW)] == {CONTAINERDS}


def test_it_is_imported_again_if_an_image_has_gone(node):
    node.stage()
    del node.labels[runtime_of(NEW)]
    assert (node.stage(), node.imports) == (True, 2)


def test_another_releases_archive_never_reaches_the_service(node):
    with pytest.raises(Failure, match="belongs to another release"):
        node.stage("v1.31.4+rke2r1")
    node.swap()
    assert node.files() == 1


def test_no_start_unpins_what_it_skips_and_afterwards_the_pins_are_the_services(node):
    node.stage()
    assert node.swap() == len(json.loads(node.cache.read_text())) == 2
    assert all(labels == {CONTAINERDS} for labels in node.labels.values())
    staged_archives.hand_back(node.installed)
    assert all(labels == {CONTAINERDS, SERVICES} for labels in node.labels.values())
    assert not node.cache.exists()


def test_the_users_own_images_stay_pinned_if_the_service_starts_twice_with_our_cache(node):
    node.labels["docker.io/shop/web:1"] = {CONTAINERDS, SERVICES}
    node.stage()
    node.swap()
    assert node.labels["docker.io/shop/web:1"] == {CONTAINERDS}


def test_the_images_of_an_archive_that_still_waits_are_not_handed_back(node):
    node.stage()
    staged_archives.hand_back(node.installed)
    assert node.labels[runtime_of(NEW)] == {CONTAINERDS}


@pytest.mark.parametrize("change", ["image removed", "archive replaced"])
def test_an_archive_is_not_skipped_unless_containerd_has_all_that_it_holds(node, change):
    node.stage()
    if change == "image removed":
        del node.labels[runtime_of(OLD)]
    else:
        (node.installed.images / FILE).write_bytes(b"another")
    assert node.swap() == 1
    assert str(node.installed.images / FILE) not in json.loads(node.cache.read_text())


@pytest.mark.parametrize("content", ["", '{"/mine.tar": {"size": 1}}'])
def test_the_users_own_cache_stays(node, content):
    node.cache.write_text(content)
    node.stage()
    node.swap()
    staged_archives.hand_back(node.installed)
    assert len(json.loads(node.cache.read_text())) == 2 + bool(content)


def test_a_revert_starts_without_our_cache(node):
    node.stage()
    node.swap()
    previous.install(node.installed, Version.parse(OLD))
    assert not node.cache.exists()


def test_with_the_embedded_registry_the_service_imports_the_archive_too(node):
    mirror = node.installed.data / "agent/etc/containerd/certs.d/docker.io/hosts.toml"
    mirror.parent.mkdir(parents=True)
    mirror.write_text('[host."https://127.0.0.1:9345/v2"]\n  ca = ["/var/lib/rancher/rke2/agent/server-ca.crt"]\n')
    node.stage()
    assert (node.files(), node.swap()) == (2, 0)
