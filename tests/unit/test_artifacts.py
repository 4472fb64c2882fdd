import io
import os
import re
import tarfile
from pathlib import Path

import pytest
import zstandard

from labkit import oci, release
from plugins.module_utils.host import unzstd
from plugins.module_utils.rules import artifacts
from plugins.module_utils.rules.findings import Failure
from plugins.module_utils.rules.hosts import Host
from plugins.module_utils.rules.versions import Version
from plugins.plugin_utils.sources import Source, without_password

TARGET = Version.parse("v1.33.4+rke2r1")
SUM = "ab" * 32


def elf(machine):
    return b"\x7fELF\x02\x01".ljust(18, b"\0") + machine.to_bytes(2, "little")


def publish(folder, program=None):
    folder.mkdir(exist_ok=True)
    with tarfile.open(folder / release.TARBALL, "w:gz") as tarball:
        oci.add_file(tarball, "bin/rke2", program or elf(62))
    (folder / "rke2-images-core.linux-amd64.tar.gz").write_bytes(b"images")
    release.write_checksums(folder)
    return folder


def obtain(location, architecture="amd64", sets=("rke2-images-core",)):
    hosts = [Host("node", "agent", image_sets=list(sets))]
    return Source(str(location), TARGET, Path("unused"), lambda *_: None).obtain(architecture, hosts)


def refusal(*arguments, **options):
    with pytest.raises(Failure) as caught:
        obtain(*arguments, **options)
    return [each.key for each in caught.value.findings]


@pytest.mark.parametrize(
    "content",
    [f"{SUM}  a.gz\n".encode(), f"\ufeff# sums\r\n{SUM.upper()} *a.gz\r\n".encode(), f"{SUM}  ./a.gz".encode("utf-16")],
)
def test_each_way_to_write_a_checksum_list_reads_the_same(content):
    assert artifacts.read_checksums(content) == {"a.gz": SUM}


@pytest.mark.parametrize(
    ("name", "image_set"),
    [
        ("rke2-images.linux-amd64.tar.zst", "rke2-images"),
        ("rke2-images.linux-amd64.v1.33.4-rke2r1.tar.zst", "rke2-images"),
        ("rke2-images-v1.32.3.tar", "rke2-images"),
        ("rke2-images-linux-amd64.tar.gz", "rke2-images"),
        ("rke2-images-ingress-nginx.linux-arm64.tar.gz", "rke2-images-ingress-nginx"),
        ("rke2-images-vsphere.linux-amd64.tar.zst", "rke2-images-vsphere"),
        ("rke2-images.linux-amd64.txt", ""),
        ("rke2.linux-amd64.tar.gz", ""),
        ("our-apps.tar.zst", ""),
        ("rke2-images-custom.tar.zst", ""),
    ],
)
def test_rke2s_archives_are_told_from_the_users_own(name, image_set):
    assert artifacts.image_set_of(name) == image_set


@pytest.mark.parametrize("subfolder", [".", "v1.33.4+rke2r1", "v1.33.4-rke2r1", "v1.33.4%2Brke2r1"])
def test_files_lie_in_the_folder_or_under_the_version(tmp_path, subfolder):
    publish(tmp_path / subfolder)
    assert set(obtain(tmp_path)) == {release.TARBALL, "rke2-images-core.linux-amd64.tar.gz"}


def test_every_missing_and_corrupt_file_is_named_at_once(tmp_path):
    (publish(tmp_path) / release.TARBALL).write_bytes(b"cut off")
    assert refusal(tmp_path, sets=["rke2-images-cilium"]) == [
        "artifact-corrupt:rke2.linux-amd64.tar.gz",
        "artifact-missing:rke2-images-cilium.linux-amd64.tar.zst",
    ]


def test_an_archive_with_one_wrong_byte_is_refused(tmp_path):
    (publish(tmp_path) / "rke2-images-core.linux-amd64.tar.gz").write_bytes(b"imagez")
    assert refusal(tmp_path) == ["artifact-corrupt:rke2-images-core.linux-amd64.tar.gz"]


def test_a_file_that_the_checksum_list_omits_is_not_used(tmp_path):
    (publish(tmp_path) / release.CHECKSUMS).write_text("")
    assert refusal(tmp_path, sets=[]) == ["artifact-missing:rke2.linux-amd64.tar.gz"]


def test_another_architecture_is_refused_whatever_the_files_are_called(tmp_path):
    assert refusal(publish(tmp_path), "arm64") == ["artifact-wrong-architecture:sha256sum-arm64.txt"]
    assert refusal(publish(tmp_path, elf(183))) == ["artifact-wrong-architecture:rke2.linux-amd64.tar.gz"]


def test_a_mirrors_password_is_never_shown():
    assert without_password("from https://me:p@ss@mirror.example/rke2") == "from https://mirror.example/rke2"
    with pytest.raises(Failure, match="percent-encode") as caught:
        obtain("http://me:top/secret@mirror.invalid/rke2")
    assert not {"top", "secret"} & set(re.findall(r"\w+", str(caught.value)))


@pytest.mark.parametrize("registry", ["docker.io", "registry.example:5000"])
def test_a_node_pulls_the_new_version_of_what_it_has_from_where_it_got_it(registry):
    published = [f"docker.io/rancher/{name}" for name in ("mirrored-pause:3.6", "calico:new", "cilium:new")]
    present = [f"{registry}/rancher/mirrored-pause:3.6", f"{registry}/rancher/calico:old", "sha256:ab", "x/cilium:1"]
    assert artifacts.to_pull(published, present, TARGET) == [
        f"{registry}/rancher/rke2-runtime:v1.33.4-rke2r1",
        f"{registry}/rancher/calico:new",
    ]


@pytest.mark.skipif(not os.path.exists("/proc/self"), reason="runs only on the nodes, which are Linux")
@pytest.mark.parametrize("size", [1, unzstd.BLOCK, 3 * unzstd.BLOCK + 5])
def test_zstd_is_read_whole_or_not_at_all(size):
    content = bytes(size) + os.urandom(size)
    packed = zstandard.compress(content)
    assert b"".join(unzstd.blocks(io.BytesIO(packed * 2))) == content * 2
    with pytest.raises(OSError, match="ends early"):
        list(unzstd.blocks(io.BytesIO(packed[:-1])))
