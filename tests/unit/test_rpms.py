from contextlib import nullcontext

import pytest

from plugins.module_utils.host import packages
from plugins.module_utils.host.installation import Installation
from plugins.module_utils.rules.findings import Failure
from plugins.module_utils.rules.releases import rpms
from plugins.module_utils.rules.releases.versions import Version

TARGET = Version.parse("v1.33.4+rke2r1")
INSTALLED = ["rke2-common-1.32.3~rke2r1-0.el9.x86_64.rpm", "rke2-agent-1.32.3~rke2r1-0.el9.x86_64.rpm"]
UPSTREAMS = """[rancher-rke2-common-stable]
baseurl=https://rpm.example/rke2/stable/common/centos/9/noarch
enabled={enabled}
[rancher-rke2-{minor}-stable]
name=Rancher RKE2
baseurl=https://rpm.example/rke2/stable/{minor}/centos/9/x86_64
enabled={enabled}
gpgcheck=1
[cri-o-1.30]
baseurl=https://10.1.30.1/cri-o/1.30/
enabled=0
"""


def test_a_candidate_is_spelt_with_tildes():
    assert Version.parse("v1.35.7-rc1+rke2r1").in_rpm == "1.35.7~rc1~rke2r1"
    assert str(rpms.Package.of("rke2-agent-1.35.7.rc1.rke2r1-0.el9.x86_64.rpm").holds) == "v1.35.7-rc1+rke2r1"


def test_a_host_gets_its_own_packages_for_its_own_system():
    fitting = [
        "container-selinux-2.229.0-2.module+el9.3.0+1815+5fe7415e.noarch.rpm",
        "rke2-agent-1.33.4.rke2r1-0.el9.x86_64.rpm",
        "rke2-common-1.33.4~rke2r1-1.el9.x86_64.rpm",
        "rke2-selinux-0.20-1.el9.noarch.rpm",
    ]
    others = [
        "rke2-selinux-0.9-1.el9.noarch.rpm",
        "rke2-server-1.33.4~rke2r1-0.el9.x86_64.rpm",
        "rke2-common-1.33.4~rke2r1-0.el9.x86_64.rpm",
        "rke2-common-1.33.4~rke2r1-2.el8.x86_64.rpm",
        "rke2-common-1.33.4~rke2r1-2.el9.aarch64.rpm",
        "rke2-common-1.33.5~rke2r1-0.el9.x86_64.rpm",
        "htop-3.3.0-1.el9.x86_64.rpm",
        "odd.rpm",
    ]
    assert rpms.choose(others + fitting, INSTALLED, TARGET) == fitting
    assert rpms.choose(fitting[-1:], INSTALLED, TARGET) == []
    assert rpms.lacking(fitting[2:], INSTALLED, TARGET) == ["rke2-agent-1.33.4~rke2r1-0.el9.x86_64.rpm"]
    assert len(rpms.lacking(["rke2-common-1.33.4~rke2r1-0.el8.x86_64.rpm"], INSTALLED, TARGET)) == 2
    assert rpms.lacking(INSTALLED, INSTALLED, TARGET) == []


@pytest.mark.parametrize(("says", "is_answer"), [("file rke2 is not owned by any package", True), ("", False)])
def test_rpms_warnings_hide_no_answer_and_its_errors_pass_for_none(tmp_path, monkeypatch, says, is_answer):
    rpm = tmp_path / "rpm"
    rpm.write_text(f"#!/bin/sh\necho {says}; echo 'warning: Found bdb_ro Packages database' >&2; exit 1\n")
    rpm.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    with nullcontext() if is_answer else pytest.raises(Failure, match="command-failed"):
        assert packages.installed(Installation("agent", rpm, tmp_path, {})) == []


def test_a_copy_of_the_repositories_points_at_the_new_minor_and_leaves_the_others():
    assert rpms.for_minor(UPSTREAMS.format(minor="1.32", enabled=0), TARGET) == UPSTREAMS.format(
        minor="1.33", enabled=1
    )


@pytest.mark.parametrize("form", ["rke2-agent-0:{}.*", "0:rke2-agent-{}.*", "rke2-agent-{}.x86_64"])
def test_a_version_lock_moves_with_its_package(form):
    others = "# Added on Monday\n!rke2-agent-0:1.32.5~rke2r1-0.el9.*\nkernel-0:5.14.0-427.el9.*\n"
    moved = rpms.move_locks(others + form.format("1.32.3~rke2r1-0.el9"), {"rke2-agent": "1.33.4~rke2r1-0.el9"})
    assert moved == others + form.format("1.33.4~rke2r1-0.el9")


@pytest.mark.parametrize(
    "locks",
    [
        "container-selinux-3:2.229.0-1.el9.*",
        "type: package\nsolvable_name: container-*",
        "[main]\nexclude=a, *-selinux",
    ],
)
def test_a_lock_on_another_package_is_seen_in_each_managers_form(locks):
    assert (rpms.is_held("container-selinux", [locks]), rpms.is_held("iptables", [locks])) == (True, False)


@pytest.mark.parametrize("manager", ["dnf", "yum", "zypper"])
def test_staging_only_downloads_and_the_install_needs_no_repository(manager):
    download = rpms.download(manager, ["rke2-agent"], TARGET, "/to", "", again=False)
    assert {"--downloadonly", "--download-only"} & set(download)
    assert download[-1] in ("rke2-agent-1.33.4~rke2r1", "rke2-agent=1.33.4~rke2r1")
    assert {"--disablerepo=*", "--reposd-dir=/x/repos"} & set(rpms.install(manager, "install", ["/a.rpm"], "/x"))
    assert {"--setopt=tsflags=test", "--dry-run"} & set(rpms.install(manager, "install", ["/a.rpm"], "/x", trial=True))
