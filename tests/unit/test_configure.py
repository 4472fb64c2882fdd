"""A change of configuration: reading the folder, judging the change, showing it, and the files on the host."""

import base64
import os
from dataclasses import replace
from types import SimpleNamespace

import pytest

from helpers.clusters import OLD, survey, with_host, with_node
from plugins.module_utils.host import config_files as host_files
from plugins.module_utils.host import journal, system
from plugins.module_utils.host.installation import Installation
from plugins.module_utils.rules.config import changes
from plugins.module_utils.rules.config.changes import Difference
from plugins.module_utils.rules.config.sources import Sources
from plugins.module_utils.rules.findings import Failure
from plugins.module_utils.rules.hosts import services
from plugins.module_utils.rules.plans import configurations, plans, preflight
from plugins.module_utils.rules.plans.job_kinds import PLAYBOOKS
from plugins.module_utils.rules.releases.distributions import RKE2
from plugins.module_utils.rules.starts.starts import Conditions
from plugins.plugin_utils.config import config_diffs, config_files, config_folders
from plugins.plugin_utils.config.host_secrets import Reading

ROOT = "/etc/rancher/rke2"
MAIN, DROP_IN = f"{ROOT}/config.yaml", f"{ROOT}/config.yaml.d/50-new.yaml"
SERVER, AGENT = survey(1, 1).hosts


def reading(text, files=(), role="server"):
    sources = Sources("rke2", role, "rke2-server.service", files={MAIN: changes.encoded(text.encode())}, main_file=MAIN)
    sources = changes.sources_with(sources, dict(files))
    return Reading(sources, config_files.read(sources), Conditions())


class TestTheFolder:
    @pytest.fixture
    def read(self, tmp_path):
        context = SimpleNamespace(
            read_file=lambda path: (tmp_path / path).read_bytes(), render=lambda _, x, __: x.upper()
        )

        def with_files(files):
            for name, content in files.items():
                (tmp_path / name).parent.mkdir(exist_ok=True)
                (tmp_path / name).write_bytes(content)
            found = config_folders.read(context, "agent-1", str(tmp_path), RKE2)
            return {path.removeprefix(f"{ROOT}/"): each.content for path, each in found.items()}

        return with_files

    def test_it_has_copies_templates_and_removals_and_no_litter(self, read):
        given = {"a.yaml": b"\xef\xbb\xbfa\r\n", "d/b.yaml.j2": b"\xef\xbb\xbfb", "c.absent": b""}
        given |= {".DS_Store": b"", "a.yaml~": b"", ".git/HEAD": b"", "d/._b.yaml.j2": b""}
        assert read(given) == {"a.yaml": given["a.yaml"], "d/b.yaml": b"B", "c": None}

    @pytest.mark.parametrize(
        ("files", "said"),
        [
            ({".gitkeep": b""}, "holds no file"),
            ({"a.yaml": b"", "a.yaml.j2": b""}, "Two files"),
            ({"a.yaml": b"", "a.yaml.absent": b""}, "Two files"),
            ({"rke2.yaml": b""}, "itself at each start"),
            ({"a.j2": "a".encode("utf-16")}, "not UTF-8"),
            ({"a": bytes(2 << 20)}, "at most 1 MiB"),
        ],
    )
    def test_what_cannot_be_meant_is_refused(self, read, files, said):
        with pytest.raises(Failure, match=said):
            read(files)


def test_drop_ins_are_merged_in_the_services_order_and_a_removed_one_is_gone():
    files = {f"{MAIN}.d/{name}": f"tls-san+: [{name[0]}]".encode() for name in ("b.yaml", "a.yml", "c.yaml", "d.txt")}
    sources = changes.sources_with(reading("tls-san: [m]", files).sources, {f"{MAIN}.d/c.yaml": None})
    assert [each.text for each in config_files.read(sources).items("tls-san")] == ["m", "a", "b"]


def fixed(old, new, host=SERVER, *, is_only_server=False):
    pair = (reading(text, role=host.role).configuration for text in (old, new))
    found = changes.fixed_settings(
        host, *pair, {"node-name": host.node, "node-ip": "10.9.9.9"}, is_only_server=is_only_server
    )
    return [each.object.partition(":")[2] for each in found]


@pytest.mark.parametrize(
    ("old", "new", "keys"),
    [
        ("", "cluster-cidr: 10.50.0.0/16", ["cluster-cidr"]),
        ("cni: cilium", "", ["cni"]),
        ("", "node-name: other\ndata-dir: /srv", ["data-dir", "node-name"]),
        ("", "kubelet-arg: [root-dir=/srv]", ["kubelet-arg:root-dir"]),
        ("node-ip: 10.0.0.1", "node-ip: 10.0.0.2", ["node-ip"]),
        (
            "datastore-endpoint: postgres://a:b@db/k",
            "datastore-endpoint: postgres://a:b@other/k",
            ["datastore-endpoint"],
        ),
        ("node-ip: 10.0.0.1", "", ["node-ip"]),
        ("", "node-ip: 10.9.9.9", []),
        ("", "embedded-registry: true", ["embedded-registry"]),
        ("datastore-endpoint: postgres://a:b@db/k", "datastore-endpoint: postgres://a:new@db/k", []),
        ("", "cluster-cidr: 10.42.0.0/16\ncni: [multus, canal]\nnode-name: Server-1\ndisable-etcd: false", []),
        ("", "data-dir: /var/lib/rancher/rke2/\nkubelet-arg: [max-pods=9]\ntls-san: [a]", []),
    ],
)
def test_which_settings_of_a_server_cannot_change(old, new, keys):
    assert sorted(fixed(old, new)) == keys


def test_a_lone_server_compares_with_nobody_and_an_agent_ignores_a_servers_settings():
    assert fixed("", "embedded-registry: true\nservice-cidr: 10.9.0.0/16", is_only_server=True) == [
        "cluster-dns",
        "service-cidr",
    ]
    assert fixed("", "cluster-cidr: 10.50.0.0/16", AGENT) == []


def test_a_key_that_is_nearly_right_is_refused_and_a_new_label_is_a_warning():
    new = reading("kubelet_args: [a=b]\nnode-label: [a=b]\nsomething-new: 1").configuration
    found = changes.idle_settings(SERVER, reading("").configuration, new)
    assert {each.object: each.severity for each in found} == {
        "server-1:node-label": "warning",
        "server-1:kubelet_args": "blocker",
    }


@pytest.mark.parametrize(
    ("name", "severities"),
    [
        ("config.yml", ["blocker"]),
        ("rke2/config.yaml", ["blocker"]),
        ("config.yaml.d/50-a.conf", ["blocker"]),
        ("notes.txt", ["warning"]),
        ("kubelet/config.yaml", []),
        ("registries.yaml", []),
    ],
)
def test_a_file_that_the_service_would_not_read(name, severities):
    sources = reading(f"kubelet-arg: [config-dir={ROOT}/kubelet]").sources
    assert [each.severity for each in changes.unused_files(SERVER, sources, {f"{ROOT}/{name}": b""})] == severities


@pytest.mark.parametrize(
    ("path", "content", "is_shown"),
    [
        (DROP_IN, "shown: 1\ntoken: s3cret-value", True),
        (DROP_IN, "shown: 1\n# agent-token: s3cret-value", True),
        (DROP_IN, "shown: 1\ntoken: >-\n  s3cret-value", True),
        (DROP_IN, '{"shown": 1, "etcd-s3-secret-key": "s3cret-value"}', True),
        (DROP_IN, "shown: 1\ndatastore-endpoint: mysql://a:s3cret-value@tcp(db)/k", True),
        (f"{ROOT}/registries.yaml", "configs: {shown: {auth: {username: a, password: s3cret-value}}}", True),
        (f"{ROOT}/registries.yaml", "shown: [\npassword:\n  s3cret-value", False),
        (DROP_IN, "shown: 1\n# datastore-endpoint: mysql://u:s3cret-value/9@tcp(db)/k\n#token:\n#  s3cret-value", True),
        (DROP_IN, "shown: 1\nkube-apiserver-extra-env: [VSPHERE_PASS=s3cret-value]", True),
        (DROP_IN, "shown: 1\nkube-apiserver-arg+: [oidc-client-secret=s3cret-value]", True),
        (f"{ROOT}/registries.yaml", "shown:\n  password: >-\n    ab\n    s3cret-value", True),
        (f"{ROOT}/registries.yaml", "shown: {password: 'ab''s3cret-value'}", True),
        (f"{ROOT}/registries.yaml", "mirrors: {shown: {endpoint: ['https://a:s3cret-value@b']}}", True),
        (f"{ROOT}/cloud.conf", "shown\ns3cret-value", False),
    ],
)
def test_a_diff_shows_no_secret_even_one_that_a_later_file_overrides(path, content, is_shown):
    later = {f"{MAIN}.d/99-last.yaml": b"token: other\ndatastore-endpoint: x\netcd-s3-secret-key: other"}
    old, new = reading("", later), reading("", {**later, path: content.encode()})
    for sides in ((old, None, new, content.encode()), (new, content.encode(), old, None)):
        shown = str(config_diffs.of(path, *sides, was_encrypted=False))
        assert ("s3cret-value" in shown, "shown" in shown.replace("not shown", "")) == (False, is_shown)


def test_a_diff_shows_nothing_from_a_vault():
    assert "tls-san" not in str(
        config_diffs.of(DROP_IN, reading(""), None, reading(""), b"tls-san: a", was_encrypted=True)
    )


def planned(seen, **differences):
    seen = replace(seen, differences={name.replace("_", "-"): each for name, each in differences.items()})
    plan = configurations.make(seen)
    found = preflight.check_same_release(seen, plan, PLAYBOOKS["configure"])
    return {entry.node: entry.action for entry in plan if entry.due}, [each.key for each in found if each.blocks]


def test_only_a_node_that_does_not_run_with_the_files_restarts():
    differences = {"server_1": Difference(exposed=["a"]), "server_2": Difference(unread=["a"])}
    assert planned(survey(version=OLD), **differences, agent_1=Difference(removed=["a"])) == (
        {"server-2": plans.CONFIGURE, "agent-1": plans.CONFIGURE},
        [],
    )
    assert planned(survey(version=OLD)) == ({}, ["bad-input:evenkeel_config_dir"])


def test_no_other_job_takes_over_a_change_that_is_unfinished():
    seen = with_node(survey(), "agent-1", cordon="upgrade")
    seen = with_host(seen, "agent-1", restart_unfinished=True, round="configure", restart_job="configure")
    assert "node-unfinished:agent-1" in [
        each.key for each in preflight.merged(preflight.checks(seen, plans.make(seen))) if each.blocks
    ]


def test_a_kubelet_counts_as_crashing_only_while_its_last_exit_is_recent():
    assert [services.kubelet_crashing(each) for each in ([], [300], [8, 3])] == [
        "",
        "",
        "its kubelet has crashed 2 times",
    ]


class TestOnTheHost:
    @pytest.fixture
    def folder(self, tmp_path, monkeypatch):
        monkeypatch.setattr(journal, "FOLDER", tmp_path / "journal")
        monkeypatch.setattr(system, "unit", lambda _: {"InvocationID": "one"})
        monkeypatch.setattr(os, "chown", lambda *_: None)
        (tmp_path / "etc").mkdir()
        (tmp_path / "elsewhere").write_text("linked")
        (tmp_path / "etc/link").symlink_to(tmp_path / "elsewhere")
        for name in ("changed", "removed", "other"):
            (tmp_path / "etc" / name).write_text("old")
            (tmp_path / "etc" / name).chmod(0o640)
        return tmp_path / "etc"

    @staticmethod
    def state(folder):
        paths = sorted(folder.rglob("*"))
        return {str(x.relative_to(folder)): (x.is_file() and x.read_text(), x.lstat().st_mode) for x in paths}

    @staticmethod
    def change(folder, text="new", *, goes_on=False):
        files = {"changed": text.encode(), "link": b"new", "removed": None, "deep/er/added": b"new"}
        host_files.prepare({str(folder / name): content for name, content in files.items()}, goes_on=goes_on)
        host_files.install()

    def test_a_revert_leaves_everything_as_it_was_even_after_a_second_attempt(self, folder):
        before = self.state(folder)
        self.change(folder)
        self.change(folder, "newer", goes_on=True)
        assert (folder / "changed").read_text() == "newer"
        host_files.restore()
        assert (self.state(folder), (folder.parent / "elsewhere").read_text()) == (before, "linked")

    def test_files_that_are_only_prepared_do_not_pass_for_installed(self, folder):
        files = {str(folder / "changed"): b"new"}
        host_files.prepare(files, goes_on=False)
        assert not host_files.is_installed(files)
        host_files.install()
        assert host_files.is_installed(files)

    def test_a_file_behind_a_link_keeps_its_mode(self, folder, monkeypatch):
        monkeypatch.setattr(system, "started_at", lambda _: 0)
        before = (folder / "link").stat().st_mode
        host_files.protect(Installation("agent", folder, folder, {}), [folder / "link"])
        assert (folder / "link").stat().st_mode == before

    def test_a_proven_change_leaves_private_files_and_no_draft(self, folder, monkeypatch):
        monkeypatch.setattr(system, "started_at", lambda _: 0)
        self.change(folder)
        host_files.accept(Installation("agent", folder, folder, {}))
        files = {name: (text, mode & 0o777) for name, (text, mode) in self.state(folder).items() if text}
        assert files == {**dict.fromkeys(("changed", "link", "deep/er/added"), ("new", 0o600)), "other": ("old", 0o640)}
        assert not host_files.can_restore()
        never_there = folder / "deep/er/absent"
        assert not host_files.read(Installation("agent", folder, folder, {}), [never_there])[str(never_there)][
            "is_unread"
        ]

    def test_a_file_that_was_copied_with_its_old_time_after_the_start_is_unread(self, folder, monkeypatch):
        installed, path = Installation("agent", folder, folder, {}), folder / "changed"
        os.utime(path, (0, 0))
        for started, is_unread in ((path.stat().st_ctime - 1, True), (path.stat().st_ctime + 1, False)):
            monkeypatch.setattr(system, "started_at", lambda _, started=started: started)
            found = host_files.read(installed, [path])[str(path)]
            assert (found["is_unread"], base64.b64decode(found["content"])) == (is_unread, b"old")
