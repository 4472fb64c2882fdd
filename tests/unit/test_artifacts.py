import hashlib
import io
import os
import re
import tarfile
from dataclasses import replace
from pathlib import Path

import pytest
import zstandard

from labkit import oci, release
from plugins.module_utils.host import facts, unzstd
from plugins.module_utils.host.installation import Installation
from plugins.module_utils.rules.findings import Failure
from plugins.module_utils.rules.hosts.hosts import Host
from plugins.module_utils.rules.releases import artifacts
from plugins.module_utils.rules.releases.distributions import K3S, RKE2
from plugins.module_utils.rules.releases.versions import Version
from plugins.plugin_utils.releases import folders, sources
from plugins.plugin_utils.releases.sources import Source
from plugins.plugin_utils.releases.web import without_password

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
    [
        f"{SUM}  a.gz\n".encode(),
        f"\ufeff# sums\r\n{SUM.upper()} *a.gz\r\n".encode(),
        f"{SUM}  ./a.gz".encode(),
        f"{SUM}  /srv/my releases (new), #2/a.gz".encode(),
        f"SHA2-256(a.gz)= {SUM}".encode(),
        f"SHA256 (my releases (new)/a.gz) = {SUM}".encode(),
        f"SHA256   {SUM.upper()}   C:\\My Files\\a.gz\r\n".encode(),
        f"# caf\xe9\n{SUM}  a.gz".encode("latin-1"),
        f'{{"note": "none", "a.gz": "{SUM}", "of": "today"}}'.encode(),
        f"a.gz: {SUM}".encode(),
        f'# {"cd" * 32}  b.gz\n"{SUM}" "a.gz"  # as of today\n'.encode(),
        f"# sums\r{SUM}  a.gz\r".encode(),
        f"SHA256 (a.gz) = {SUM}".encode(),
        f'{{"a.gz": "{SUM}"}}'.encode(),
    ],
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
        ("k3s-airgap-images-amd64.tar", "k3s-airgap-images"),
        ("k3s-airgap-images-arm.v1.33.4-k3s1.tar.zst", "k3s-airgap-images"),
        ("k3s-airgap-images-arm64.tar.gz", "k3s-airgap-images"),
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


def test_a_list_of_images_that_differs_from_its_checksum_is_refused(tmp_path):
    (tmp_path / release.IMAGE_LIST).write_text("as published")
    (publish(tmp_path) / release.IMAGE_LIST).write_text("cut off")
    assert refusal(tmp_path, sets=[]) == [f"artifact-corrupt:{release.IMAGE_LIST}"]


def test_a_file_that_the_checksum_list_omits_is_not_used(tmp_path):
    (publish(tmp_path) / release.CHECKSUMS).write_text(f"{SUM}  old {release.TARBALL}")
    assert refusal(tmp_path, sets=[]) == ["artifact-missing:rke2.linux-amd64.tar.gz"]


@pytest.mark.parametrize("name", [release.CHECKSUMS, release.IMAGE_LIST])
def test_a_list_that_was_saved_as_utf_16_is_refused_with_that_cause(tmp_path, name):
    (publish(tmp_path) / name).write_text((tmp_path / release.CHECKSUMS).read_text(), encoding="utf-16")
    with pytest.raises(Failure, match=rf"{name} .*UTF-8(.|\n)*saved as UTF-16"):
        obtain(tmp_path, sets=[])


def test_a_version_stamp_across_two_blocks_is_found(tmp_path):
    (tmp_path / "k3s").write_bytes(bytes(folders.BLOCK - 5) + b"v1.33.4+k3s1")
    assert list(map(str, folders.offered(str(tmp_path), K3S))) == ["v1.33.4+k3s1"]


def test_another_architecture_is_refused_whatever_the_files_are_called(tmp_path):
    assert refusal(publish(tmp_path), "arm64") == ["artifact-wrong-architecture:sha256sum-arm64.txt"]
    assert refusal(publish(tmp_path, elf(183))) == ["artifact-wrong-architecture:rke2.linux-amd64.tar.gz"]


def test_a_login_page_in_place_of_a_checksum_list_holds_no_sums():
    assert artifacts.read_checksums(b"<img src='data:" + b"Ab9/" * 250_000 + b"'>") == {}


def test_a_folder_that_is_not_there_is_refused_for_hosts_with_rpms_too(tmp_path):
    source = Source(str(tmp_path / "typo"), TARGET, Path("unused"), lambda *_: None)
    with pytest.raises(Failure, match="is not a folder"):
        source.obtain("amd64", [Host("node", "agent", packages=["rke2-agent-1.32.3~rke2r1-0.el9.x86_64.rpm"])])


def publish_k3s(folder):
    """Under upstream's names. One name is the start of the others."""
    for architecture, name, machine in (("amd64", "k3s", 62), ("arm64", "k3s-arm64", 183), ("arm", "k3s-armhf", 40)):
        files = {
            name: elf(machine) + b"\0v1.33.4+k3s1\0v1.33.4-k3s2",
            f"k3s-airgap-images-{architecture}.tar": b"images",
        }
        for file, content in files.items():
            (folder / file).write_bytes(content)
        lines = (f"{hashlib.sha256(content).hexdigest()}  {file}\n" for file, content in files.items())
        (folder / f"sha256sum-{architecture}.txt").write_text("".join(lines))
    return folder


@pytest.mark.parametrize(("architecture", "program"), [("amd64", "k3s"), ("arm64", "k3s-arm64"), ("arm", "k3s-armhf")])
def test_each_architecture_of_one_k3s_cluster_gets_its_own_files(tmp_path, architecture, program):
    source = Source(str(publish_k3s(tmp_path)), Version.parse("v1.33.4+k3s1"), Path("unused"), lambda *_: None)
    host = Host("node", "agent", flavor="k3s", image_sets=["k3s-airgap-images"])
    assert set(source.obtain(architecture, [host])) == {program, f"k3s-airgap-images-{architecture}.tar"}


def test_a_32_bit_k3s_on_a_64_bit_kernel_stays_32_bit(tmp_path, monkeypatch):
    monkeypatch.setattr(facts.platform, "machine", lambda: "aarch64")
    installed = Installation("agent", publish_k3s(tmp_path) / "k3s-armhf", tmp_path, {}, distribution=K3S)
    assert facts._architecture(installed) == "arm"
    assert facts._architecture(replace(installed, program=tmp_path / "gone")) == "arm64"


def test_a_folder_offers_what_its_subfolders_packages_and_binaries_name(tmp_path):
    for name in ("v1.32.3+k3s1", "v1.31.4-rke2r1", "v1.34.3%2Bk3s2", "old"):
        (publish_k3s(tmp_path) / name).mkdir()
    (tmp_path / "rke2-common-1.32.3.rke2r1-0.el9.x86_64.rpm").touch()
    assert sorted(map(str, folders.offered(str(tmp_path), K3S))) == ["v1.32.3+k3s1", "v1.33.4+k3s1", "v1.34.3+k3s2"]
    assert sorted(map(str, folders.offered(str(tmp_path), RKE2))) == ["v1.31.4+rke2r1", "v1.32.3+rke2r1"]


@pytest.mark.parametrize(
    ("present", "minor", "charts", "wanted"),
    [
        (["core", "traefik"], 35, ["rke2-ingress-nginx"], ["core", "traefik"]),
        (["core", "traefik"], 36, ["rke2-traefik"], ["core"]),
        (["core"], 36, ["rke2-ingress-nginx"], ["core", "ingress-nginx"]),
        ([], 36, ["rke2-ingress-nginx"], []),
    ],
)
def test_from_1_36_ingress_nginx_has_an_archive_of_its_own_and_traefik_has_none(present, minor, charts, wanted):
    sets = artifacts.sets_for([f"rke2-images-{x}" for x in present], replace(TARGET, minor=minor), charts)
    assert sets == [f"rke2-images-{each}" for each in wanted]


def test_the_missing_archive_of_ingress_nginx_is_named_with_the_reason(tmp_path):
    with pytest.raises(Failure, match=r"no rke2-images-ingress-nginx\.linux-amd64\.tar\.zst.* not in the core archive"):
        obtain(publish(tmp_path), sets=["rke2-images-core", artifacts.NGINX_SET])


@pytest.mark.parametrize(
    "odd",
    [
        {"name": "../up"},
        {"name": "bin/../../up"},
        {"name": "/etc/passwd"},
        {"name": "../folder", "type": tarfile.DIRTYPE},
        {"type": tarfile.SYMTYPE},
        {"type": tarfile.LNKTYPE},
        {"type": tarfile.CHRTYPE},
        {"size": artifacts.LARGEST_UNPACKED + 1},
    ],
)
def test_a_member_that_escapes_or_is_too_large_is_refused_before_the_next_is_read(odd):
    def members():
        member = tarfile.TarInfo("bin/rke2")
        for key, value in odd.items():
            setattr(member, key, value)
        yield member
        pytest.fail("The archive was read on.")

    with pytest.raises(Failure, match="artifact-corrupt"):
        artifacts.plain_files("it", members())


def test_a_file_past_the_stated_size_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "LARGEST_FILE", 5)
    assert "artifact-corrupt:rke2-images-core.linux-amd64.tar.gz" in refusal(publish(tmp_path))


def test_a_mirrors_password_is_never_shown():
    assert without_password("from https://me:p@ss@mirror.example/rke2") == "from https://mirror.example/rke2"
    with pytest.raises(Failure, match="percent-encode") as caught:
        obtain("http://me:top/secret@mirror.invalid/rke2")
    assert not {"top", "secret"} & set(re.findall(r"\w+", str(caught.value)))


@pytest.mark.parametrize("registry", ["docker.io", "registry.example:5000"])
def test_a_node_pulls_the_new_version_of_what_it_has_from_where_it_got_it(registry):
    published = [f"docker.io/rancher/{name}" for name in ("mirrored-pause:3.6", "calico:new", "cilium:new")]
    present = [f"{registry}/rancher/mirrored-pause:3.6", f"{registry}/rancher/calico:old", "sha256:ab", "x/cilium:1"]
    present.append("another.example/rancher/mirrored-pause:3.5")
    assert artifacts.registry_of(f"{registry}/rancher/mirrored-pause:3.6") == registry
    assert artifacts.to_pull(published, present, registry, TARGET) == [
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
