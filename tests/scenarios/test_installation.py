"""The three ways to get the collection, each outside the checkout."""

import os
import shutil

import pytest

from helpers.playbook import Playbook
from labkit import cluster
from labkit.places import CHECKOUT
from labkit.support import run

SERVERS, AGENTS = 1, 0


@pytest.fixture
def clone(tmp_path):
    """A repository of the working tree's files, so that changes need not be committed to be tested."""
    for name in run("git", "-C", CHECKOUT, "ls-files", "--cached", "--others", "--exclude-standard").splitlines():
        if os.path.lexists(CHECKOUT / name):
            (tmp_path / "clone" / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(CHECKOUT / name, tmp_path / "clone" / name, follow_symlinks=False)
    git = ["git", "-C", tmp_path / "clone", "-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    for command in (["init"], ["add", "."], ["commit", "--message=Test"]):
        run(*git, *command)
    return tmp_path / "clone"


@pytest.mark.parametrize("way", ["tarball", "git"])
def test_it_runs_when_installed(tmp_path, clone, way, monkeypatch):
    monkeypatch.setenv("ANSIBLE_COLLECTIONS_PATH", str(tmp_path / "installed"))
    galaxy = [shutil.which("ansible-galaxy", path=cluster.environment()["PATH"]), "collection"]
    source = f"git+file://{clone}"
    if way == "tarball":
        run(*galaxy, "build", clone, "--output-path", tmp_path)
        source = next(tmp_path.glob("evenkeel-cluster-*.tar.gz"))
    run(*galaxy, "install", source, "--offline")
    shutil.rmtree(clone)
    assert Playbook(tmp_path, "--check").succeeds().plan == ["server-1"]


@pytest.mark.parametrize("name", ["upgrade.yml", "playbooks/upgrade.yml"])
def test_it_runs_in_a_plain_checkout(clone, name):
    done = Playbook(clone, "--check", name=name, env={"ANSIBLE_COLLECTIONS_PATH": None}).succeeds()
    assert done.plan == ["server-1"]
