import pytest

from labkit import authority
from plugins.module_utils.rules.config import command_lines
from plugins.module_utils.rules.hosts import certificates


def test_the_node_name_can_be_read_from_the_kubelets_certificate(tmp_path):
    authority.certify(tmp_path / "kubelet", "system:node:ip-10-0-0-1.ec2.internal")
    assert certificates.node_name((tmp_path / "kubelet.crt").read_text()) == "ip-10-0-0-1.ec2.internal"


@pytest.mark.parametrize(
    ("line", "flags"),
    [
        (
            "--with-node-id -d /srv --node-name=a=b",
            {"with-node-id": ["true"], "data-dir": ["/srv"], "node-name": ["a=b"]},
        ),
        ("--cluster-cidr A --cluster-cidr B", {"cluster-cidr": ["A", "B"]}),
        ("--kubelet-arg --max-pods=200 -t -x1", {"kubelet-arg": ["--max-pods=200"], "token": ["-x1"]}),
        ("--disable-etcd false", {"disable-etcd": ["true"]}),
        ("--disable-etcd=false -node-name=", {"disable-etcd": ["false"], "node-name": [""]}),
        ("manager --arp --vip 10.0.0.9 -- --vip 10.0.0.8", {"arp": ["true"], "vip": ["10.0.0.9"]}),
    ],
)
def test_each_use_of_a_flag_is_read_under_its_long_name(line, flags):
    assert command_lines.read_flags(line.split()) == flags
