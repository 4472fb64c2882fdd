import json

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from labkit import authority
from plugins.module_utils.rules import certificates, node_config


@pytest.mark.parametrize(
    "text",
    [
        "node-name: one\ndata-dir: /srv/rke2\n",
        '\ufeff---\r\n# ours\r\nnode-name: \'one\'  # short\r\n"data-dir": "/srv/rke2"\r\n',
        "  node-name : one\n  data-dir:\n    /srv/rke2\n",
        "node-name: >-\n  one\ndata-dir: /srv/rke2 # big disk\nkubelet-arg:\n  - node-name: two\n- data-dir: /no\n",
        '{"node-name": "one", "tls-san": ["a"], "data-dir": "/srv/rke2"}',
        "{node-name: one,\n data-dir: '/srv/rke2'}",
        "node-name: zero\nnode-name: one\n#data-dir: /no\ndata-dir: /srv/rke2\nnested:\n  data-dir: /no\n",
    ],
)
def test_each_way_to_write_a_config_reads_the_same(text):
    read = node_config.read_file(text.encode())
    assert (read["node-name"], read["data-dir"]) == ("one", "/srv/rke2")


@given(
    st.dictionaries(
        st.sampled_from(["node-name", "data-dir", "token"]), st.text("abc/-_.:#'1", min_size=1), min_size=1
    ),
    st.sampled_from([yaml.safe_dump, json.dumps, lambda values: yaml.safe_dump(values, default_style='"')]),
)
def test_what_a_yaml_library_writes_reads_back(values, dump):
    assert node_config.read_file(dump(values).encode()) == values


def test_the_node_name_can_be_read_from_the_kubelets_certificate(tmp_path):
    authority.certify(tmp_path / "kubelet", "system:node:ip-10-0-0-1.ec2.internal")
    assert certificates.node_name((tmp_path / "kubelet.crt").read_text()) == "ip-10-0-0-1.ec2.internal"


def test_flags_are_read_in_both_forms():
    flags = node_config.read_flags(["--with-node-id", "-d", "/srv", "--node-name=one", "-c", "/etc/x.yaml"])
    assert flags == {"with-node-id": "true", "data-dir": "/srv", "node-name": "one", "config": "/etc/x.yaml"}


def test_an_environment_file_may_have_quotes_and_comments():
    text = '# RKE2_NODE_NAME=no\r\nRKE2_NODE_NAME="one"\r\nHOME=/root\r\n'
    assert node_config.read_environment(text) == {"RKE2_NODE_NAME": "one", "HOME": "/root"}


@pytest.mark.parametrize(
    "files",
    [
        ["cluster-cidr: a/16,b/56"],
        ["cluster-cidr:\n  - a/16  # four\n  - 'b/56'\ncni: none"],
        ['cluster-cidr:\r\n- "a/16"\r\n- b/56\r\n'],
        ["cluster-cidr: [a/16, 'b/56']"],
        ["{cluster-cidr: [a/16, b/56], cni: none}"],
        ['{"cluster-cidr": ["a/16", "b/56"]}'],
        ["cluster-cidr: c/8", "cluster-cidr: a/16", "cluster-cidr+:\n  - b/56"],
    ],
)
def test_each_way_to_write_a_list_reads_the_same(files):
    merged = node_config.merge(node_config.read_file(text.encode()) for text in files)
    assert node_config.words(merged["cluster-cidr"]) == ["a/16", "b/56"]


def test_json_with_comments_after_its_values_reads_as_yaml_does():
    text = b'{\r\n  "node-name": "a #1",  # the first\r\n  "data-dir": "/srv" # moved\r\n}\r\n'
    assert node_config.read_file(text) == {"node-name": "a #1", "data-dir": "/srv"}
