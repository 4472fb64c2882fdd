"""The module node_restart, used alone."""

import pytest

from helpers import lab
from labkit import processes

pytestmark = pytest.mark.slow
DROP_INS = "/etc/rancher/rke2/config.yaml.d"


@pytest.fixture(autouse=True)
def _no_drop_ins_stay():
    yield
    lab.ssh("agent-2", f"rm -rf {DROP_INS}")


def test_it_restarts_only_for_a_change_and_reverts_one_that_does_not_start(module, tmp_path):
    (tmp_path / "config.yaml.d").mkdir()
    file, before = tmp_path / "config.yaml.d/60-pods.yaml", processes.services()

    def restart(**options):
        return module("node_restart", on="agent-2", config_dir=str(tmp_path), **options)

    file.write_text("kubelet-arg: [max-pods=many]\n")
    assert (restart(check=True)["changed"], processes.services()) == (True, before)
    assert "agent-2 was reverted to its old configuration" in restart()["msg"]
    assert "60-pods" not in lab.ssh("agent-2", f"ls -A {DROP_INS} || true")

    file.write_text("kubelet-arg: [max-pods=110]\n")
    assert [restart()["changed"], restart()["changed"]] == [True, False]
    file.rename(f"{file}.absent")
    assert restart()["changed"]
    assert lab.ssh("agent-2", f"ls -A {DROP_INS}") == ""
