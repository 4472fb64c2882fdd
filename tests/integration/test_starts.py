"""Whether a host would start again, read through the real systemd. No test here restarts anything."""

import json
import stat

import pytest

from helpers import lab
from helpers.playbook import Playbook
from labkit import kube

pytestmark = pytest.mark.usefixtures("undisturbed")
CONFIG, DROP_INS = "/etc/rancher/rke2/config.yaml.d", "/etc/systemd/system/rke2-agent.service.d"
RELOAD = "systemctl daemon-reload"


@pytest.fixture
def configure(harm):
    def write(name, text, pipe="cat"):
        harm(name, f"mkdir -p {CONFIG}; {pipe} >{CONFIG}/test.yaml", f"rm -rf {CONFIG}", text)

    return write


@pytest.fixture
def edit_unit(harm):
    def write(name, text, then=RELOAD):
        harm(name, f"mkdir -p {DROP_INS}; cat >{DROP_INS}/test.conf; {then}", f"rm -rf {DROP_INS}; {RELOAD}", text)

    return write


def preflight(folder, *flags, **variables):
    return Playbook(folder, *flags, name="preflight", **variables)


def test_what_would_stop_a_start_is_named_with_its_place_and_shows_no_secret(tmp_path, configure, edit_unit, harm):
    configure("server-1", "token: not-the-clusters-token\nprotect-kernel-defaults: true\n")
    configure("agent-1", "# The second address was meant for a list.\nnode-ip: 192.0.2.10\n  192.0.2.11\n")
    edit_unit("agent-1", "[Service]\nLimitNOFILE=4096\n", then="true")
    harm("agent-2", "cat >/etc/default/rke2-agent", "rm /etc/default/rke2-agent", "MORE=--resolv-conf \\\n/etc/gone\n")
    edit_unit("agent-2", "[Service]\nExecStart=\nExecStart=/usr/local/bin/rke2 agent $MORE --node-name %H\n")
    log = tmp_path / "log"
    run = preflight(tmp_path, "-vvvv", env={"ANSIBLE_LOG_PATH": log}).fails(f"{CONFIG}/test.yaml, line 2", "/etc/gone")
    wanted = {"will-not-start:server-1:token", "will-not-start:agent-1:node-ip", "will-not-start:agent-2:resolv-conf"}
    assert wanted <= run.blockers()
    assert {each.partition(":")[0] for each in run.blockers()} == {"will-not-start", "unit-not-reloaded"}
    assert "kernel.panic" in run.output
    written = [path.read_text() for path in tmp_path.rglob("*") if path.is_file()]
    token = lab.ssh("server-1", "cat /var/lib/rancher/rke2/server/token")
    assert not [text for text in written if "not-the-clusters-token" in text or token in text]


@pytest.mark.slow
def test_flags_in_a_quoted_variable_of_the_unit_are_read(tmp_path, edit_unit):
    flags = 'Environment="FLAGS=--kubelet-arg=cloud-config=/etc/hosts --node-name=one"'
    edit_unit("agent-1", f"[Service]\n{flags}\nExecStart=\nExecStart=/usr/local/bin/rke2 agent $FLAGS\n")
    preflight(tmp_path).fails("The host agent-1 calls itself one")


@pytest.mark.slow
def test_units_that_would_keep_the_service_from_starting_are_blockers(tmp_path, edit_unit, harm):
    unit = "/etc/systemd/system/nm-cloud-setup.service"
    text = "[Service]\nExecStart=/bin/true\n[Install]\nWantedBy=multi-user.target\n"
    undo = f"systemctl disable nm-cloud-setup; rm {unit}"
    harm("agent-1", f"cat >{unit}; systemctl enable nm-cloud-setup", undo, text)
    check = "! /usr/bin/systemctl is-enabled --quiet nm-cloud-setup.service"
    edit_unit("agent-1", f"[Service]\nExecStartPre=/bin/sh -xc '{check}'\n")
    harm("agent-2", "systemctl enable --no-reload rke2-server", "systemctl disable rke2-server")
    assert preflight(tmp_path).fails().blockers() == {"will-not-start:agent-1:nm-cloud-setup.service"}
    run = Playbook(tmp_path, "--check", name="reboot", version=None, artifacts=None)
    run.fails("agent-2 would not start again: rke2-server.service")


@pytest.mark.slow
def test_a_later_release_is_judged_by_its_own_flags_and_needs(module, configure):
    configure("agent-1", "kubelet-arg: [cloud-config=/etc/hosts]\n")
    result = module("swap_rke2_binary", on="agent-1", version="v1.35.7+rke2r1", check=True)
    assert sorted(each["id"] for each in result["findings"]) == ["flag-removed", "will-not-start"]
    assert "cgroup v1" in result["msg"]


@pytest.mark.slow
@pytest.mark.parametrize("pipe", ["sed 's/$/\\r/'", "sed '1s/^/\\xef\\xbb\\xbf/'", "iconv -t UTF-16"])
def test_a_file_that_was_saved_on_windows_reads_as_a_clean_one(tmp_path, configure, pipe):
    configure("agent-1", "node-name:  # as in the CMDB\n  &name one\n", pipe)
    preflight(tmp_path).fails("The host agent-1 calls itself one,")


@pytest.mark.slow
def test_a_file_that_cannot_be_parsed_is_named_with_its_line(tmp_path, configure):
    configure("agent-2", "node-label:\n  - a=b\n token: [secret-value\n")
    run = preflight(tmp_path).fails(f"{CONFIG}/test.yaml", "line 3")
    assert (run.blockers(), "secret-value" in run.output) == ({f"config-invalid:{CONFIG}/test.yaml"}, False)


@pytest.mark.slow
def test_a_moved_kubelet_folder_is_the_disk_that_is_counted(module, harm):
    harm("agent-1", "mkdir -p /srv/kubelet; mount -t tmpfs -o size=1m x /srv/kubelet", "umount /srv/kubelet")
    sources = module("_host", on="agent-1", operation="sources")["sources"]
    known = {"fingerprint": sources["fingerprint"], "settings": {"kubelet-root-dir": "/srv/kubelet"}, "questions": {}}
    disk = module("_host", on="agent-1", operation="inspect", arguments={"asks_os": False}, known=known)["host"][
        "inspection"
    ]["disks"]
    assert (disk["kubelet"]["folder"], disk["kubelet"]["size"]) == ("/srv/kubelet", 1 << 20)


@pytest.mark.slow
def test_no_server_restarts_while_secrets_are_encrypted_anew(tmp_path):
    annotation = "rke2.io/encryption-config-hash"
    kube.kubectl("annotate", "node/server-1", f"{annotation}=reencrypt_active-0a1b")
    try:
        assert preflight(tmp_path).fails().blockers() == {"key-rotation:server-1"}
    finally:
        kube.kubectl("annotate", "node/server-1", f"{annotation}-")


def test_diagnostics_mask_the_configurations_secrets_and_only_their_owner_reads_them(tmp_path, configure, harm):
    registries = {"configs": {"mirror.example": {"auth": {"username": "bob", "password": "tr0ub4dor"}}}}
    path, log = "/etc/rancher/rke2/other.yaml", "/var/lib/rancher/rke2/agent/logs/kubelet.log"
    harm("agent-1", f"cat >{path}", f"rm {path}", json.dumps(registries))
    harm("agent-1", "echo HTTP_PROXY=bob:hunter22@proxy >/etc/default/rke2-agent", "rm /etc/default/rke2-agent")
    configure("agent-1", f"private-registry: {path}\nnode-ip: nowhere\n")
    lab.ssh("agent-1", f"printf 'marker \\033[31mtr0ub\\033[0m4dor hunter22 http://bob:p@w@proxy\\n' >>{log}")
    preflight(tmp_path).fails("[will-not-start]")
    saved = tmp_path / "evenkeel-report/diagnostics/agent-1/kubelet.log"
    assert "marker ******** ******** http://bob:********@proxy\n" in saved.read_text()
    assert [stat.S_IMODE(each.stat().st_mode) for each in (saved, saved.parents[1])] == [0o600, 0o700]
