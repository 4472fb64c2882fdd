"""What a host answers before a restart, on temporary folders and with systemctl's answers given."""

import errno
import json
import os
import threading
import time
from collections import defaultdict
from dataclasses import asdict
from unittest import mock

import pytest

from plugins.module_utils.host import installation, system
from plugins.module_utils.host import start_conditions as reader
from plugins.module_utils.host.installation import Installation
from plugins.module_utils.rules.releases.distributions import K3S, RKE2
from plugins.module_utils.rules.starts import start_conditions as kinds
from plugins.module_utils.rules.starts.start_conditions import Conditions, Questions

UNIT = "rke2-server.service"
REFUSAL = (
    "{ path=/bin/sh ; argv[]=/bin/sh -xc ! /usr/bin/systemctl is-enabled --quiet nm-cloud-setup.service ;"
    " ignore_errors=no ; start_time=[n/a] ; stop_time=[n/a] ; pid=0 ; code=(null) ; status=0/0 }"
)


def write(path, text="", age=0):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    os.utime(path, (time.time() - age,) * 2)
    return path


class FakeHost:
    """Its service started a minute ago."""

    def __init__(self, root):
        self.root, self.units = root, defaultdict(lambda: defaultdict(str))
        self.unit_file = write(root / "prefix/lib/systemd/system" / UNIT, "[Service]\n", age=3600)
        self.program = write(root / "prefix/bin/rke2")
        self.state = self.units[UNIT]
        self.state["FragmentPath"] = str(self.unit_file)

    def show(self, command):
        return self.units[command[-1]][command[-2].partition("=")[2]]

    def read(self, distribution=RKE2, **asked):
        installed = Installation("server", self.program, self.unit_file, {}, distribution=distribution)
        questions = Questions.from_data({key: list(map(str, values)) for key, values in asked.items()})
        conditions = reader.read(installed, questions)
        assert Conditions.from_data(json.loads(json.dumps(asdict(conditions)))) == conditions
        return conditions


@pytest.fixture
def host(tmp_path, monkeypatch):
    fake = FakeHost(tmp_path)
    for name in ("SYSCTLS", "CGROUPS", "ADMIN_UNITS", "RUNTIME_UNITS"):
        monkeypatch.setattr(reader, name, tmp_path / name.lower())
    monkeypatch.setattr(installation, "ADMIN_UNITS", reader.ADMIN_UNITS)
    monkeypatch.setattr(reader, "COMMAND_FOLDERS", ())
    monkeypatch.setattr(system, "unit", fake.units.__getitem__)
    monkeypatch.setattr(system, "run", fake.show)
    monkeypatch.setattr(system, "attempt", lambda command: fake.units[command[-1]]["UnitFileState"] or None)
    monkeypatch.setattr(system, "started_at", lambda _: time.time() - 60)
    return fake


def test_each_kind_of_path_is_told_apart_without_hanging(host, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "dangling").symlink_to("nothing")
    (tmp_path / "loop").symlink_to("loop")
    (tmp_path / "endless").symlink_to("/dev/zero")
    expected = {
        "pipe": kinds.PIPE,
        "dangling": kinds.DANGLING,
        "loop": kinds.UNREADABLE,
        "endless": kinds.DEVICE,
        "prefix": kinds.FOLDER,
        "absent": kinds.MISSING,
        "nul\0": kinds.UNREADABLE,
    }
    conditions = host.read(send=[tmp_path / name for name in expected])
    assert {name: conditions.files[str(tmp_path / name)] for name in expected} == {
        name: kinds.File(kind) for name, kind in expected.items()
    }


def test_only_small_files_that_were_asked_for_are_sent(host, tmp_path):
    small, key, huge = (write(tmp_path / name, "hunter2") for name in ("small", "key", "huge"))
    os.truncate(huge, 1 << 32)
    conditions = host.read(send=[small, huge], look=[small, key])
    assert [conditions.content(str(each)) for each in (small, key, huge)] == [b"hunter2", None, None]
    assert conditions.kind(str(huge)) == kinds.FILE


def test_a_file_system_that_does_not_answer_is_left_behind(host, tmp_path, monkeypatch):
    released, look, dead = threading.Event(), reader._look, str(tmp_path / "dead")

    def slow(path, *, send):
        if path == dead:
            released.wait(10)
        return look(path, send=send)

    monkeypatch.setattr(reader, "_look", slow)
    monkeypatch.setattr(reader, "SECONDS", 0.5)
    conditions = host.read(look=[dead, tmp_path / "later"])
    released.set()
    assert (conditions.kind(dead), conditions.kind(str(tmp_path / "later"))) == (kinds.STUCK, "")


def test_drop_ins_are_sent_and_paths_in_a_followed_file_are_only_looked_at(host, tmp_path):
    drop_in, key = write(tmp_path / "d/a.conf", "x"), write(tmp_path / "key", "hunter2")
    write(tmp_path / "d/a.conf.bak")
    registries = write(tmp_path / "r.yaml", f'tls: {{key_file: {key}, ca_file: "{tmp_path}/ca"}}')
    conditions = host.read(folders=[drop_in.parent, tmp_path / "absent"], follow=[registries])
    assert conditions.drop_ins(f"{drop_in.parent}/") == {"a.conf": str(drop_in)}
    assert conditions.text(str(drop_in)) == "x"
    assert (conditions.files[str(key)], conditions.kind(f"{tmp_path}/ca")) == (kinds.File(kinds.FILE), kinds.MISSING)


def test_the_kernel_and_the_accounts_are_read(host):
    write(reader.SYSCTLS / "kernel/panic", "10\n")
    write(reader.CGROUPS / "unified/cgroup.controllers")
    conditions = host.read(sysctls=["kernel.panic", "vm.absent"], accounts=["no-such-account"])
    assert (conditions.sysctls, conditions.has_cgroup_v1) == ({"kernel.panic": "10"}, True)
    assert conditions.missing_users == conditions.missing_groups == ["no-such-account"]
    write(reader.CGROUPS / "cgroup.controllers")
    assert not host.read().has_cgroup_v1


@pytest.mark.parametrize(
    ("error", "foreign"),
    [(None, []), (OSError(errno.EADDRNOTAVAIL, ""), ["192.0.2.10"]), (OSError(errno.EACCES, ""), [])],
)
def test_an_address_is_foreign_only_if_the_kernel_says_so(host, error, foreign):
    with mock.patch.object(reader.socket, "socket") as opened:
        opened.return_value.__enter__.return_value.bind.side_effect = error
        assert host.read(addresses=["192.0.2.10"]).foreign_addresses == foreign


def test_the_units_state_is_read(host, tmp_path):
    variables = write(tmp_path / "env (old)", "A=b")
    host.state.update(
        ExecStartPre=REFUSAL,
        UnitFileState="masked-runtime",
        EnvironmentFiles=f"{variables} (ignore_errors=yes)\n{tmp_path}/x (ignore_errors=no)\n/*.env (ignore_errors=no)",
    )
    for name in ("rke2-agent.service", "nm-cloud-setup.service"):
        host.units[name]["UnitFileState"] = "enabled"
    conditions = host.read()
    unit = conditions.unit
    assert (unit.is_masked, unit.refuses_cloud_setup, conditions.has_cloud_setup) == (True, True, True)
    assert unit.other_enabled == ["rke2-agent.service"]
    assert unit.environment_files == {str(variables): False, f"{tmp_path}/x": True}
    assert conditions.text(str(variables)) == "A=b"


def test_a_refusal_whose_failure_is_ignored_is_none(host):
    host.state["ExecStartPre"] = REFUSAL.replace("errors=no", "errors=yes")
    assert not host.read().unit.refuses_cloud_setup


def test_a_wish_for_a_reload_counts_only_with_a_changed_file(host):
    host.state["NeedDaemonReload"] = "yes"
    assert host.read().unit.not_reloaded == []
    added, removed = write(reader.ADMIN_UNITS / f"{UNIT}.d/new.conf", age=3600), host.root / "gone.conf"
    host.state["DropInPaths"] = str(removed)
    write(host.unit_file)
    assert host.read().unit.not_reloaded == sorted(map(str, (added, removed, host.unit_file)))
    host.state["NeedDaemonReload"] = "no"
    assert host.read().unit.not_reloaded == []


def test_a_unit_in_etc_is_replaced_only_where_the_installer_moved_it(host):
    shipped = host.unit_file
    assert host.read().text(host.read().unit.replaced_file) == "[Service]\n"
    host.unit_file = write(reader.ADMIN_UNITS / UNIT)
    assert host.read().unit.replaced_file == ""
    shipped.unlink()
    assert host.read().unit.replaced_file == str(host.unit_file)
    assert host.read(K3S).unit.replaced_file == ""


def test_a_link_is_stale_if_it_bypasses_the_file_that_the_swap_replaces(host, tmp_path):
    old, folder = write(tmp_path / "k3s-v1.33"), host.program.parent
    host.program = folder / "k3s"
    host.program.symlink_to(old)
    (folder / "crictl").symlink_to("k3s")
    (folder / "kubectl").symlink_to(old)
    write(folder / "ctr")
    assert host.read(K3S).stale_links == {str(folder / "kubectl"): str(old)}
    (folder / "ctr").unlink()
    os.link(old, folder / "ctr")
    assert list(host.read(K3S).stale_links) == [str(folder / "kubectl"), str(folder / "ctr")]
