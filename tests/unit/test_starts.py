"""Will it start again? The rules, on configuration that is read as the service reads it."""

import base64
import json
from dataclasses import asdict, replace

import pytest

from plugins.module_utils.rules.config.configuration import Configuration, Value
from plugins.module_utils.rules.releases.versions import Version
from plugins.module_utils.rules.starts import start_conditions as kinds
from plugins.module_utils.rules.starts import starts
from plugins.module_utils.rules.starts.start_conditions import Conditions, File, Unit
from plugins.module_utils.rules.starts.start_kernel import SYSCTLS
from plugins.plugin_utils.config import go_yaml
from plugins.plugin_utils.config.config_files import load

OLD, NEW, V35 = "v1.33.7+rke2r3", "v1.34.3+rke2r1", "v1.35.0+rke2r1"
K3S = "v1.34.3+k3s1"
CONFIG, REGISTRIES = "/etc/rancher/rke2/config.yaml", "/etc/rancher/rke2/registries.yaml"
DATA = "/var/lib/rancher/rke2"
SAVED, DROP_INS = f"{DATA}/server/token", f"{DATA}/agent/etc/kubelet.conf.d"
FULL = f"K10{'a' * 64}::server:"
JOINS = "server: https://192.0.2.1:9345\ntoken: hunter2\n"
PROTECT = "protect-kernel-defaults: true"
PERSISTED = {"/etc/sysctl.d/60-cis.conf": "vm.overcommit_memory = 1\nkernel/panic=10\n"}


def configured(text, role="server", target=NEW):
    root, values = go_yaml.parse(CONFIG, text.encode()), {}
    for key, node in root.pairs():
        items = node.children if node.kind == "list" else [node]
        values[key.text] = [Value(each.text, f"{CONFIG}, line {each.line}") for each in items]
    return Configuration(role, values, Version.parse(target).distribution)


def file(content):
    if isinstance(content, File):
        return content
    return File(kinds.FILE, base64.b64encode(content if isinstance(content, bytes) else content.encode()).decode())


def answered(configuration, files=None, **facts):
    """As a host on which only `files` exist."""
    asked = starts.questions(configuration)
    absent = dict.fromkeys([*asked.look, *asked.send, *asked.tokens], File(kinds.MISSING))
    present = {path: file(content) for path, content in (files or {}).items()}
    usual = Conditions({**absent, **present}, asked.tokens, dict(SYSCTLS), unit=Unit("rke2-server.service"))
    return replace(usual, **facts)


def check(text="", files=None, *, role="server", target=NEW, now="", reboots=False, **facts):
    configuration, release = configured(text, role, target), Version.parse(target)
    running = Version.parse(now) if now else replace(release, revision=0)
    conditions = answered(configuration, files, **facts)
    return starts.check("n", configuration, conditions, load, running, release, reboots=reboots)


def blocked(*args, **kwargs):
    """What each blocker is about. There must be no other finding."""
    found = check(*args, **kwargs)
    assert {(each.id, each.blocks, each.waivable) for each in found} <= {("will-not-start", True, True)}
    return [each.object.removeprefix("n:") for each in found]


def only(*args, **kwargs):
    (found,) = check(*args, **kwargs)
    return found


@pytest.mark.parametrize("target", [NEW, V35, K3S])
@pytest.mark.parametrize(("role", "text"), [("server", ""), ("server", JOINS), ("agent", JOINS)])
def test_a_stock_host_has_no_finding(role, text, target):
    assert check(text, {SAVED: f"{FULL}hunter2\n"}, role=role, target=target, reboots=True) == []


def test_questions_hold_no_secret():
    text = f"{JOINS}agent-token: hunter2\ndatastore-endpoint: mysql://u:hunter2@db\nkubelet-arg: [x=/hunter2]"
    assert "hunter2" not in json.dumps(asdict(starts.questions(configured(text))))


def test_an_indented_second_address_blocks_with_file_and_line():
    found = only("debug: true\nnode-ip: 192.0.2.10\n  192.0.2.11\n")
    assert (found.key, found.blocks) == ("will-not-start:n:node-ip", True)
    assert f"{CONFIG}, line 2" in found.problem
    assert "indented line" in found.remedy


def test_a_rejected_value_is_not_shown():
    assert "hunter2" not in str(only("node-ip: 192.0.2.10\n  hunter2"))


@pytest.mark.parametrize(
    "line",
    [
        "node-ip: 192.0.2.10, 2001:db8::1",
        "node-ip: fe80::1%eth0",
        "node-external-ip: node.example",
        "cluster-dns: 10.43.0.300",
        "cluster-cidr: 10.42.0.0",
        "cluster-cidr: 10.42.0.0/255.255.0.0",
        "service-cidr: [10.43.0.0/16, 10.44.0.0/33]",
        "embedded-registry: enabled",
        "etcd-snapshot-retention: five",
        "etcd-s3-timeout: 30",
        "egress-selector-mode: none",
        "profile: cis-1.6",
        "cni: multus",
        "cni: [calico, multus]",
        "cluster-reset: true",
        "cluster-reset-restore-path: /snapshot",
        "cloud-provider-config: /etc/cloud.conf",
        "node-external-ip: 192.0.2.1\ncloud-provider-name: external",
        "protect-kernel-defaults: false\nprofile: cis",
    ],
)
def test_a_value_that_the_start_rejects_blocks(line):
    assert blocked(line) == [line.partition(":")[0]]


@pytest.mark.parametrize(
    "line",
    [
        "node-ip: 192.0.2.10,2001:db8::1",
        "cluster-cidr: [10.42.0.1/16, '2001:db8::/56']",
        "etcd-snapshot-retention: '0x10'",
        "etcd-s3-timeout: 1m30.5s",
        "cni: multus,cilium",
        "profile: etcd",
        "disable-etcd: true",
        "disable-etcd: true\ndatastore-endpoint: mysql://db",
        "https-listen-port: only K3s reads this",
        "docker: true",
        "etcd-arg: [data-dir=/var/lib/rancher/rke2/server/db/etcd/]",
        "kube-apiserver-arg: [audit-log-path=/var/log/not-yet.log]",
        "audit-policy-file: /etc/written-by-the-start.yaml",
        "private-registry: /etc/absent.yaml",
        "disable-apiserver: true\nkube-apiserver-arg: [oidc-ca-file=/absent]",
    ],
)
def test_what_rke2_accepts_or_ignores_passes(line):
    assert check(line) == []


def test_an_agent_ignores_the_settings_of_a_server():
    assert check(f"{JOINS}cluster-cidr: x\nkube-apiserver-arg: [oidc-ca-file=/absent]", role="agent") == []


@pytest.mark.parametrize(
    ("text", "keys"),
    [("", ["server", "token"]), ("server: 192.0.2.1:9345\ntoken: x", ["server"]), ("server: https://s", ["token"])],
)
def test_an_agent_needs_a_server_and_a_token(text, keys):
    assert blocked(text, role="agent") == keys


@pytest.mark.parametrize(
    ("text", "keys"),
    [
        ("disable-etcd: true", ["disable-etcd"]),
        (f"{JOINS}disable-etcd: true", []),
        (f"{JOINS}disable-etcd: true\ndatastore-endpoint: mysql://db", ["datastore-endpoint"]),
        ("disable-apiserver: true\ndatastore-endpoint: mysql://db", ["datastore-endpoint"]),
    ],
)
def test_k3s_refuses_some_splits_of_a_server(text, keys):
    assert blocked(text, target=K3S) == keys


def test_an_address_that_the_host_lacks_blocks_only_a_member_of_etcd():
    text, member = "node-ip: 192.0.2.10,2001:db8::1", {f"{DATA}/server/db/etcd/member/wal": File(kinds.FOLDER)}
    assert starts.questions(configured(text)).addresses == ["192.0.2.10"]
    assert starts.questions(configured(text, "agent")).addresses == []
    assert blocked(text, member, foreign_addresses=["192.0.2.10"]) == ["node-ip"]
    assert blocked(text, foreign_addresses=["192.0.2.10"]) == []


@pytest.mark.parametrize(("target", "blocks"), [("v1.32.5+rke2r1", False), ("v1.32.6+rke2r1", True), (NEW, True)])
def test_the_old_cis_profile_blocks_where_the_target_rejects_it(target, blocks):
    found = check("profile: cis-1.23", target=target)
    assert [each.key for each in found] == (["known-bad-setting:n:profile"] if blocks else [])
    assert all(f"{CONFIG}, line 1" in each.problem for each in found)


def test_a_flag_that_the_target_has_dropped_blocks():
    found = only("kubelet-arg: [cloud-config=/etc/cloud.conf]", now=OLD)
    assert found.blocks
    assert "cloud-config" in found.problem


@pytest.mark.parametrize(
    ("text", "target", "name"),
    [
        ("etcd-arg: [data-dir=/srv/etcd]", NEW, "`data-dir` in `etcd-arg`"),
        ("etcd-arg: [wal-dir=/srv/wal]", NEW, "`wal-dir` in `etcd-arg`"),
        ("docker: true", K3S, "`docker`"),
        ("container-runtime-endpoint: /run/crio/crio.sock", NEW, "`container-runtime-endpoint`"),
    ],
)
def test_a_layout_that_is_not_supported_is_refused_by_name(text, target, name):
    found = only(text, target=target)
    assert (found.key, found.blocks, found.waivable) == ("host-unsupported:n", True, False)
    assert f"{name} ({CONFIG}, line 1)" in found.problem


@pytest.mark.parametrize("kind", [kinds.MISSING, kinds.FOLDER, kinds.DANGLING, kinds.PIPE, kinds.STUCK])
@pytest.mark.parametrize(
    ("text", "key"),
    [
        ("token-file: /x", "token-file"),
        ("agent-token-file: /x", "agent-token-file"),
        ("resolv-conf: /x", "resolv-conf"),
        ("pod-security-admission-config-file: /x", "pod-security-admission-config-file"),
        ("kubelet-arg: [--config=/x]", "kubelet-arg:config"),
        ("kube-apiserver-arg: [audit-policy-file=/x]", "kube-apiserver-arg:audit-policy-file"),
        ("kube-scheduler-arg: [config=/x]", "kube-scheduler-arg:config"),
    ],
)
def test_a_named_file_that_is_not_there_blocks(text, key, kind):
    found = only(text, {"/x": File(kind)})
    assert found.key == f"will-not-start:n:{key}"
    assert f"({CONFIG}, line 1) names, is {kind}" in found.problem


def test_dev_null_serves_as_a_file():
    assert check("resolv-conf: /dev/null", {"/dev/null": File(kinds.DEVICE)}) == []


def test_a_file_is_looked_for_where_an_extra_mount_takes_it_from():
    text = "kube-apiserver-arg: [oidc-ca-file=/in/ca.pem]\nkube-apiserver-extra-mount: ['/srv/oidc:/in:ro']"
    assert blocked(text, {"/srv/oidc/ca.pem": ""}) == []
    assert "/srv/oidc/ca.pem" in only(text).problem


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("configs:\n  r:\n    auth: {password: 'hunter2}\n", "line 3"),
        ("- hunter2", "top level"),
        ("mirrors: [docker.io]", "`mirrors` must be a mapping"),
        ("mirrors:\n  docker.io: https://m", "each registry under `mirrors`"),
        ("mirrors:\n  docker.io:\n    endpoint: https://m", "must be a list"),
        (File(kinds.FOLDER), "is a folder"),
    ],
)
def test_a_registries_file_that_cannot_be_read_blocks(content, cause):
    found = only("", {REGISTRIES: content})
    assert found.key == "will-not-start:n:private-registry"
    assert REGISTRIES in found.problem
    assert cause in found.problem
    assert "hunter2" not in str(found)


@pytest.mark.parametrize("content", ["", "mirrors:\n", 'mirrors:\n  "*":\n', File(kinds.FILE), File(kinds.DANGLING)])
def test_a_registries_file_that_is_bare_or_too_large_to_send_passes(content):
    assert check("", {REGISTRIES: content}) == []


def test_a_missing_certificate_of_a_registry_only_warns():
    found = only("", {REGISTRIES: "configs: {r: {tls: {ca_file: /ca.pem}}}", "/ca.pem": File(kinds.MISSING)})
    assert (found.key, found.blocks) == ("start-in-doubt:n:/ca.pem", False)


def test_an_audit_policy_needs_a_rule():
    assert blocked("audit-policy-file: /p", {"/p": "kind: Policy"}) == ["audit-policy-file"]
    assert blocked("profile: cis", {"/etc/rancher/rke2/audit-policy.yaml": ""}) == ["audit-policy-file"]
    assert blocked("audit-policy-file: /p", {"/p": "rules: [{level: None}]"}) == []


def test_the_missing_file_of_an_admission_plugin_blocks():
    files = {"/a": "plugins: [{name: EventRateLimit, path: /limits}]", "/limits": File(kinds.MISSING)}
    assert blocked("kube-apiserver-arg: [admission-control-config-file=/a]", files) == ["/limits"]


def test_a_broken_drop_in_of_the_kubelet_blocks_where_the_target_reads_it():
    files = {f"{DROP_INS}/50-own.conf": "a: [\n"}
    assert blocked("", files) == [f"{DROP_INS}/50-own.conf"]
    assert blocked("", files, target="v1.31.9+rke2r1") == []


@pytest.mark.parametrize("token", ["hunter2", f"{FULL}hunter2", f"K10{'b' * 64}::node:hunter2"])
@pytest.mark.parametrize("saved", ["hunter2\n", f"{FULL}hunter2\n"])
def test_a_token_is_compared_by_its_password(token, saved):
    assert check(f"token: {token}", {SAVED: saved}) == []
    assert check("token: outranked\ntoken-file: /t", {SAVED: saved, "/t": f"{token}\r\n"}) == []


def test_another_token_than_the_saved_one_blocks_and_neither_is_shown():
    found = only("token: hunter2", {SAVED: f"{FULL}swordfish\n"})
    assert (found.key, found.blocks) == ("will-not-start:n:token", True)
    assert f"({CONFIG}, line 1) has another token than {SAVED}" in found.problem
    assert not any(each in str(found) for each in ("hunter2", "swordfish", "aaaa", "***"))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_byte_order_mark_in_a_token_file_is_named(encoding):
    assert "byte order mark" in only("token-file: /t", {SAVED: "hunter2", "/t": "hunter2".encode(encoding)}).problem


@pytest.mark.parametrize(
    ("content", "keys"),
    [("\n", ["token-file"]), (FULL[:40], ["token-file"]), (f"K10{'a' * 64}::abcdef.0123456789abcdef", [])],
)
def test_an_agents_token_must_be_whole(content, keys):
    assert blocked("server: https://s\ntoken-file: /t", {"/t": content}, role="agent") == keys


def test_secrets_for_masking_come_from_every_token_file_and_the_registries():
    configuration = configured("token-file: /t\nagent-token-file: /a")
    paths = [SAVED, f"{DATA}/server/agent-token", "/etc/rancher/node/password", "/t", "/a"]
    files = {path: f"secret{number}\n" for number, path in enumerate(paths)}
    conditions = answered(configuration, {**files, REGISTRIES: "configs: {}"})
    assert starts.token_files(conditions) == [f"secret{number}" for number in range(5)]
    assert starts.registries(configuration, conditions, load) == {"configs": {}}
    assert starts.registries(configuration, answered(configuration), load) is None
    assert starts.registries(configuration, answered(configuration, {REGISTRIES: "["}), load) is None


@pytest.mark.parametrize(
    ("text", "files", "blocks"),
    [
        (PROTECT, {}, True),
        ("profile: cis", {}, True),
        ("kubelet-arg: [protect-kernel-defaults]", {}, True),
        ("kubelet-arg: [config=/k]", {"/k": "protectKernelDefaults: true"}, True),
        (f"{PROTECT}\nkubelet-arg: [protect-kernel-defaults=false]", {}, False),
        ("", {}, False),
    ],
)
def test_protected_kernel_defaults_need_the_kubelets_sysctls(text, files, blocks):
    found = check(text, files, sysctls={**SYSCTLS, "vm.overcommit_memory": "0"})
    assert [each.key for each in found] == (["will-not-start:n:vm.overcommit_memory"] if blocks else [])
    assert all("vm.overcommit_memory to be 1, and it is 0" in each.problem for each in found)


@pytest.mark.parametrize(
    ("files", "keys"),
    [
        ({}, ["vm.overcommit_memory", "kernel.panic"]),
        (PERSISTED, []),
        ({"/proc/cmdline": "ro panic=10 sysctl.vm.overcommit_memory=1"}, []),
        ({**PERSISTED, "/usr/lib/sysctl.d/90-db.conf": "vm.overcommit_memory=2"}, ["vm.overcommit_memory"]),
        ({**PERSISTED, "/usr/lib/sysctl.d/60-cis.conf": "vm.panic_on_oom=1"}, []),
        ({**PERSISTED, "/etc/sysctl.d/99-x.conf": "# kernel.panic=0"}, []),
    ],
)
def test_before_a_reboot_the_sysctls_must_outlast_it(files, keys):
    assert blocked(PROTECT, files, reboots=True) == keys
    assert blocked(PROTECT, files) == []


def test_a_profile_needs_the_etcd_account_on_servers():
    assert starts.questions(configured("profile: cis")).accounts == ["etcd"]
    assert starts.questions(configured("profile: cis", "agent")).accounts == []
    assert starts.questions(configured("")).accounts == []
    assert blocked("profile: cis", missing_users=["etcd"], missing_groups=["etcd"]) == ["etcd-user", "etcd-group"]


@pytest.mark.parametrize(
    ("text", "files", "blocks"),
    [
        ("", {}, True),
        ("kubelet-arg: [fail-cgroupv1=false]", {}, False),
        ("kubelet-arg: [config=/k]", {"/k": "failCgroupV1: false"}, False),
        ("kubelet-arg: [config-dir=/d]", {"/d": File(kinds.FOLDER), "/d/a.conf": "failCgroupV1: false"}, False),
        ("", {f"{DROP_INS}/50-own.conf": "failCgroupV1: false"}, False),
        ("kubelet-arg: [config=/k]", {"/k": "failCgroupV1: false", f"{DROP_INS}/50.conf": "failCgroupV1: true"}, True),
        ("kubelet-arg: [config=/k]", {"/k": "a: b", f"{DROP_INS}/10-cli-config.conf": "failCgroupV1: false"}, True),
        ("kubelet-arg: [fail-cgroupv1=true]", {f"{DROP_INS}/50-own.conf": "failCgroupV1: false"}, True),
    ],
)
def test_cgroup_v1_blocks_from_1_35_unless_the_kubelet_is_told_to_bear_it(text, files, blocks):
    assert blocked(text, files, target=V35, has_cgroup_v1=True) == (["cgroup-v1"] if blocks else [])


def test_cgroup_v1_passes_before_1_35():
    assert check(has_cgroup_v1=True) == []


def test_nm_cloud_setup_blocks_only_where_the_unit_refuses_it():
    refusing = Unit("k3s.service", refuses_cloud_setup=True)
    assert blocked(unit=refusing, has_cloud_setup=True) == ["nm-cloud-setup.service"]
    assert blocked(unit=refusing) == blocked(has_cloud_setup=True) == []


def test_the_other_roles_enabled_unit_blocks_a_reboot_and_warns_otherwise():
    unit = Unit("rke2-agent.service", other_enabled=["rke2-server.service"])
    assert blocked(JOINS, role="agent", unit=unit, reboots=True) == ["rke2-server.service"]
    assert only(JOINS, role="agent", unit=unit).severity == "warning"


def test_a_masked_unit_blocks():
    assert blocked(unit=Unit("k3s.service", is_masked=True)) == ["k3s.service"]


def test_a_unit_that_systemd_has_yet_to_read_blocks():
    found = only(unit=Unit("k3s.service", not_reloaded=["/etc/systemd/system/k3s.service"]))
    assert (found.key, found.blocks) == ("unit-not-reloaded:n", True)
    assert "systemctl daemon-reload" in found.remedy


def test_an_environment_file_blocks_if_it_is_required_and_missing():
    files = dict.fromkeys(["/required", "/optional"], File(kinds.MISSING))
    assert blocked("", files, unit=Unit(environment_files={"/required": True, "/optional": False})) == ["/required"]


def test_an_environment_file_that_systemd_ignores_warns():
    found = only("", {"/env": "A=hunter2\n".encode("utf-16")}, unit=Unit(environment_files={"/env": False}))
    assert (found.key, found.blocks) == ("start-in-doubt:n:/env", False)


@pytest.mark.parametrize("name", ["config.toml.tmpl", "config-v3.toml.tmpl"])
@pytest.mark.parametrize("folder", ["v1.33.7-rke2r3-0123456789ab", "f" * 64])
def test_a_template_that_names_one_releases_folder_warns_before_an_upgrade(name, folder):
    path, line = f"{DATA}/agent/etc/containerd/{name}", f'BinaryName = "{DATA}/data/{folder}/bin/runc"'
    found = only("", {path: f"# {line}\n{line}\n"})
    assert (found.severity, f"{path}, line 2" in found.problem) == ("warning", True)
    assert check("", {path: line}, now=NEW) == []


@pytest.mark.parametrize(
    ("line", "warns"),
    [
        ("Environment=HTTP_PROXY=http://hunter2@proxy", True),
        ("ExecStart=/usr/local/bin/rke2 server --token hunter2", True),
        ("ExecStart=/opt/rke2/bin/rke2 server ", False),
        ("EnvironmentFile=-/etc/default/%N", False),
    ],
)
def test_an_edit_in_a_unit_that_the_swap_overwrites_warns(line, warns):
    found = check("", {"/u": f"[Service]\n{line}\n"}, unit=Unit("rke2-server.service", replaced_file="/u"))
    assert [(each.key, each.blocks) for each in found] == ([("start-in-doubt:n:/u", False)] if warns else [])
    assert "hunter2" not in "".join(map(str, found))


def test_a_command_that_would_stay_on_the_old_k3s_warns():
    found = only(target=K3S, program="/bin/k3s", stale_links={"/bin/kubectl": "/opt/k3s-old"})
    assert (found.severity, found.remedy) == ("warning", "run `ln -sf /bin/k3s /bin/kubectl`.")
