"""RKE2 from RPMs, with Debian's rpm, dnf and zypper: first in an air gap, then from repositories."""

import shutil
from functools import partial

import pytest

from helpers import lab, releases
from helpers.lab import NEW, OLD
from helpers.playbook import Playbook
from labkit import mirror, packages, processes, release, software
from labkit.observer import Observer

SERVERS, AGENTS = 1, 1
FIRST, LAST = "v1.32.2+rke2r1", "v1.34.3+rke2r1"
DOWNLOADS = [partial(software.kubernetes, "1.34.3")]
OPTIONS = {"version": FIRST, "layout": {"server-1": ["dnf"], "agent-1": ["zypper"]}}
REPOS = {"server-1": "/etc/yum.repos.d/rancher-rke2.repo", "agent-1": "/etc/zypp/repos.d/rancher-rke2.repo"}
LOCKS = {"server-1": "/etc/dnf/plugins/versionlock.list", "agent-1": "/etc/zypp/locks"}
VERSIONLOCK = "rke2-server-0:{0}-0.el9.*\nrke2-common-0:{0}-0.el9.*\nkernel-0:5.14.0-1.el9.*"


def write(name, path, text):
    lab.ssh(name, f"mkdir -p $(dirname {path}); cat >{path}", f"{text}\n")


def installed(name):
    """What the database says, once rpm has found that the files agree with it."""
    lab.ssh(name, "rpm --verify --nodeps --noconfig --nomtime $(rpm -qa 'rke2-*')")
    return sorted(lab.ssh(name, "rpm -qa --queryformat '%{NAME} %{VERSION}\\n' 'rke2-*'").splitlines())


def assert_installed(version):
    own, policy = version[1:].replace("+", "~"), "rke2-selinux 0.33" if version == NEW else "rke2-selinux 0.3"
    for name in REPOS:
        listed = installed(name)
        assert [each for each in listed if "selinux" not in each] == sorted(
            f"rke2-{each} {own}" for each in ("common", name.partition("-")[0])
        )
        assert any(each.startswith(policy) for each in listed)
    assert lab.ssh("server-1", f"cat {LOCKS['server-1']}") == VERSIONLOCK.format(own)
    assert set(lab.versions().values()) == {version}


def air_gap(folder, *names):
    folder.mkdir()
    for name in (release.IMAGES, release.CHECKSUMS):
        (folder / name).symlink_to(release.folder_of(OLD) / name)
    for name in names:
        source = next(packages.repository(OLD).glob(f"rke2-{name}-*.rpm"))
        # As they are named among the assets of upstream's releases.
        shutil.copy(source, folder / source.name.replace("~", "."))
    return folder


@pytest.fixture(scope="module")
def repositories():
    """Each host knows only the repository of the minor version that it was installed from."""
    folders = {}
    with mirror.serving(folders) as served:
        for name, path in REPOS.items():
            url = f"{served.url}/rke2/stable/1.32/centos/9/x86_64"
            write(name, path, f"[rancher-rke2-1.32-stable]\nname=RKE2\nbaseurl={url}\nenabled=1\ngpgcheck=0")

        def publish(minor, version):
            for part in ("", "/repodata"):
                folders[f"/rke2/stable/{minor}/centos/9/x86_64{part}"] = packages.repository(version) / part[1:]

        publish("1.32", OLD)
        yield publish


def test_a_folder_that_lacks_a_package_is_refused(tmp_path):
    write("server-1", LOCKS["server-1"], VERSIONLOCK.format("1.32.2~rke2r1"))
    write("agent-1", LOCKS["agent-1"], "type: package\nmatch_type: glob\ncase_sensitive: on\nsolvable_name: rke2-*\n")
    run = Playbook(tmp_path, version=OLD, artifacts=air_gap(tmp_path / "files", "common", "server")).fails()
    assert run.blockers() == {"artifact-missing:rke2-agent-1.32.3~rke2r1-0.el9.x86_64.rpm"}


def test_local_rpms_are_installed_in_an_air_gap(tmp_path):
    lab.ssh("server-1", "echo SITE=ours >>/etc/sysconfig/rke2-server")
    Playbook(tmp_path, version=OLD, artifacts=air_gap(tmp_path / "files", "common", "server", "agent")).succeeds()
    assert_installed(OLD)
    assert "SITE=ours" in lab.ssh("server-1", "cat /etc/sysconfig/rke2-server")


@pytest.mark.usefixtures("repositories")
def test_a_release_that_no_repository_has_stops_the_run_before_any_cordon(tmp_path):
    before = processes.services()
    run = Playbook(tmp_path).fails(f"Cannot get the RPMs of {NEW}: dnf", f"Cannot get the RPMs of {NEW}: zypper")
    assert "Cordon" not in run.output
    assert processes.services() == before


def test_staging_only_downloads_and_the_sites_repositories_and_locks_stay(tmp_path_factory, repositories, runs):
    repositories("1.33", NEW)
    own = [lab.ssh(name, f"cat {REPOS[name]}; ls $(dirname {REPOS[name]})") for name in REPOS]
    locks, before = lab.ssh("agent-1", f"cat {LOCKS['agent-1']}"), processes.services()
    with Observer() as observer:
        run = runs["upgrade"] = Playbook(tmp_path_factory.mktemp("run"))
        run.says("Node 1 of 2")
        assert "rke2-agent 1.32.3~rke2r1" in installed("agent-1")
        assert processes.services()["agent-1"] == before["agent-1"]
        run.succeeds()
    assert observer.verdict.safe, observer.verdict
    assert_installed(NEW)
    assert [lab.ssh(name, f"cat {REPOS[name]}; ls $(dirname {REPOS[name]})") for name in REPOS] == own
    assert lab.ssh("agent-1", f"cat {LOCKS['agent-1']}") == locks
    assert lab.ssh("server-1", "ls /usr/local/bin") == ""


def test_a_rollback_downgrades_the_packages(runs):
    run = runs["upgrade"].roll_back().succeeds()
    assert_installed(OLD)
    assert not [each for each in run.warnings() if each.startswith("rpm-")]


def test_a_rollback_of_a_routes_last_hop_downgrades_to_the_packages_of_the_hop_before(tmp_path, repositories):
    repositories("1.34", LAST)
    folder = releases.by_name(tmp_path / "files", NEW, LAST)
    # The lab cannot build the required stop.
    run = Playbook(tmp_path, version=LAST, artifacts=folder, waivers="known-bad-step:server-1").succeeds()
    assert set(lab.versions().values()) == {LAST}
    back = Playbook(tmp_path, name="rollback", artifacts=None, confirm_rollback=run.report["backups"][-1]["id"])
    assert not [each for each in back.succeeds().warnings() if each.startswith("rpm-")]
    assert lab.versions() == {"server-1": NEW, "agent-1": OLD}
    assert (
        "rke2-server 1.33.4~rke2r1" in installed("server-1"),
        "rke2-agent 1.32.3~rke2r1" in installed("agent-1"),
    ) == (True, True)
