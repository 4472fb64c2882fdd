"""These tests share one lab of a server and two agents, and each leaves it as it found it."""

import contextlib
import itertools

import pytest
from pytest_ansible.module_dispatcher.v213 import ModuleDispatcherV213

from helpers import lab, storage
from labkit import kube, processes, software
from labkit.places import INVENTORY
from labkit.support import until

NUMBERS = itertools.count()


@pytest.fixture(scope="package", autouse=True)
def _lab():
    # Nothing can be downloaded from the lab's network.
    software.prometheus()
    with lab.booted(servers=1, agents=2, extras=["longhorn", "kubevirt"]):
        yield


@pytest.fixture(autouse=True)
def _no_cordons():
    yield
    if lab.traces():
        kube.kubectl("uncordon", *lab.nodes())
        kube.kubectl("annotate", "nodes", "--all", "evenkeel.cluster/cordon-", "evenkeel.cluster/workloads-")
    until("Longhorn on every node", lambda: len(storage.managers()) == len(lab.nodes()))


@pytest.fixture
def undisturbed():
    before = processes.services()
    yield
    assert (processes.services(), lab.traces()) == (before, [])


@pytest.fixture
def harm():
    """Run a command on a node, and its opposite after the test."""
    with contextlib.ExitStack() as stack:

        def do(name, command, opposite, stdin=""):
            stack.callback(lab.ssh, name, opposite)
            lab.ssh(name, command, stdin)

        yield do


@pytest.fixture
def namespace():
    made = lab.Namespace(f"test-{next(NUMBERS)}")
    yield made
    made.clear()


@pytest.fixture
def module(ansible_adhoc, monkeypatch):
    """Call one of the collection's modules on a host, through pytest-ansible."""
    build = ModuleDispatcherV213._build_play_ds

    def call(name, /, on="server-1", check=False, **options):
        # pytest-ansible has no working switch for check mode.
        monkeypatch.setattr(
            ModuleDispatcherV213, "_build_play_ds", lambda *given: {**build(*given), "check_mode": check}
        )
        host = ansible_adhoc(inventory=str(INVENTORY), host_pattern=on, connection="ssh")[on]
        return dict(getattr(host, f"evenkeel.cluster.{name}")(**options)[on])

    return call


@pytest.fixture
def cluster_module(module):
    return lambda name, /, **options: module(name, kubeconfig=str(kube.KUBECONFIG), **options)


@pytest.fixture
def drain(cluster_module):
    return lambda **options: cluster_module("node_drain", **{"name": "agent-1", "timeout": "2m", **options})


@pytest.fixture
def uncordon(cluster_module):
    return lambda: cluster_module("node_cordon", name="agent-1", state="uncordoned")
