"""A node's configuration, read as its service reads it."""

import base64
import json
import traceback

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from plugins.module_utils.rules.config.configuration import Value
from plugins.module_utils.rules.config.sources import Sources
from plugins.module_utils.rules.findings import Failure
from plugins.plugin_utils.config import config_files


def read(*files, flags="", flavor="k3s", role="server", **environment):
    contents = [each if isinstance(each, bytes) else each.encode() for each in files]
    sent = {f"/{number}.yaml": base64.b64encode(each).decode() for number, each in enumerate(contents)}
    return config_files.read(Sources(flavor, role, f"{flavor}.service", flags.split(), environment, sent))


def texts(configuration):
    return {key: [each.text for each in values] for key, values in configuration.values.items()}


def refusal(*files, **more):
    with pytest.raises(Failure) as caught:
        read(*files, **more)
    assert "hunter2" not in "".join(traceback.format_exception(caught.value, limit=0))
    (finding,) = caught.value.findings
    assert finding.id == "config-invalid"
    return finding


@pytest.mark.parametrize(
    "text",
    [
        "node-name: one\ndata-dir:  # big disk\n  /srv\n",
        "node-name: &name one\ndata-dir: /srv",
        "node-name: &a zero\nnode-name: &a one\nnode-name: *a\ndata-dir: /srv",
        '\ufeff---\r\n# ours\r\nnode-name: \'one\'  # short\r\n"data-dir": "/srv"\r\n',
        "  node-name :\tone\t# tabs\n  data-dir: |\n    /srv\n",
        '{\r\n\t"node-name": "one",  # the first\r\n\t"data-dir": "/srv"\r\n}\r\n',
        "node-name: one\ndata-dir: /srv\n---\nnode-name: two\n",
        "node-name: one\nd: /srv\n<<: {token: merged}\n",
        "node-name: one\r\ndata-dir: /srv\r\n".encode("utf-16"),
    ],
)
def test_each_way_to_write_a_file_reads_the_same(text):
    assert texts(read(text)) == {"node-name": ["one"], "data-dir": ["/srv"]}


@pytest.mark.parametrize(
    ("written", "text"),
    [
        *[("y", "true"), ("Off", "false"), ("yEs", "yEs"), ("'yes'", "yes"), ("~", ""), ("", ""), ("' a '", "a")],
        *[("0644", "420"), ("0o17", "15"), ("0x1F", "31"), ("1_000", "1000"), ("089", "89"), ("!!str 0644", "0644")],
        *[("1e3", "1000"), ("1.50", "1.5"), ("1234567.0", "1.234567e+06"), (".inf", "+Inf"), ("1e999", "1e999")],
        *[("1:30", "1:30"), ("2026-01-02", "2026-01-02"), ("1" * 21, "1.1111111111111111e+20"), ("=", "=")],
        *[("one\n  two", "one two"), (">\n  one\n  two\n", "one two"), ("!!binary b25l", "one"), (r"a\/b", r"a\/b")],
        *[("{a: b, c: [1, ~]}", "[{a b} {c [1 <nil>]}]"), ("[[a, b]]", "a"), ("\n- a: b", "[{a b}]")],
    ],
)
def test_a_value_is_what_go_makes_of_it(written, text):
    assert texts(read(f"token: {written}")) == {"token": [text]}


@pytest.mark.parametrize("text", ["", "# nothing\n", "---\n", "null", "- token: lost\n", "tls-san: []"])
def test_a_file_may_hold_no_setting(text):
    assert texts(read(text)) == {}


def test_a_byte_order_mark_further_down_spoils_the_key_after_it():
    found = read("# Managed\n\ufeffdata-dir: /srv\nnode-name: one\n")
    assert (found.text("data-dir"), found.text("node-name")) == ("", "one")


@pytest.mark.parametrize(
    ("files", "flags"),
    [
        (["cluster-cidr: A,B"], ""),
        (["cluster-cidr: [\n  A,  # four\n  'B',\n]"], ""),
        (["cluster-cidr: >-\n  A,\n  B\n"], ""),
        (["cluster-cidr: C", "cluster-cidr: A", "cluster-cidr+:\n  - B"], ""),
        (["cluster-cidr+: C", "cluster-cidr: [A]\ncluster-cidr+: B"], ""),
        (["cluster-cidr: A"], "--cluster-cidr B"),
        ([], "--cluster-cidr A --cluster-cidr B"),
    ],
)
def test_each_way_to_write_a_list_reads_the_same(files, flags):
    assert [each.text for each in read(*files, flags=flags).items("cluster-cidr")] == ["A", "B"]


def test_a_key_without_a_value_adds_nothing_to_a_list():
    assert texts(read("tls-san:", "tls-san+: a", "tls-san+:")) == {"tls-san": ["a"]}


def test_flags_outrank_files_which_outrank_variables():
    variables = {
        "K3S_NODE_NAME": "no",
        "K3S_TOKEN": "no",
        "K3S_URL": "https://a",
        "K3S_DATA_DIR": "",
        "RKE2_DEBUG": "1",
    }
    found = read("node-name: no-either", "\ntoken: ''", flags="--node-name one", **variables)
    assert {key: found.last(key) for key in found.values} == {
        "node-name": Value("one", "the flags of k3s.service"),
        "token": Value("", "/1.yaml, line 2"),
        "server": Value("https://a", "K3S_URL in the environment of k3s.service"),
    }


def test_rke2_has_its_own_variables_and_skips_the_keys_of_k3s():
    found = read("docker: true\ncluster-init:", flavor="rke2", RKE2_CIS_PROFILE="cis", RKE2_CLUSTER_INIT="true")
    assert texts(found) == {"profile": ["cis"]}


def test_a_components_flags_keep_their_commas_and_their_order():
    found = read(
        "kubelet-arg:\n- --gates=A=true,B=false\n- debug\n- v=1\n- v+=2\n- v-=0", flags="--kubelet-arg root=/a"
    )
    assert {name: each.text for name, each in found.flags_of("kubelet-arg").items()} == {
        "gates": "A=true,B=false",
        "debug": "true",
        "v": "2",
        "root": "/a",
    }
    assert [each.text for each in found.all_flags_of("kubelet-arg")["v"]] == ["0", "1", "2"]
    assert found.items("kubelet-arg")[0] == Value("--gates=A=true,B=false", "/0.yaml, line 2")


def test_the_old_name_of_a_list_adds_to_the_new_one():
    found = read("kube-controller-arg: a=1\nkube-controller-manager-arg: b=2")
    assert list(found.flags_of("kube-controller-manager-arg")) == ["a", "b"]


@pytest.mark.parametrize(("text", "is_true"), [("yes", True), ("1", True), ("'T'", True), ("off", False), ("0", False)])
def test_a_switch_is_read_as_go_reads_it(text, is_true):
    assert read(f"selinux: {text}").is_true("selinux") == is_true


def test_an_agent_does_not_mind_a_servers_switch():
    assert not read("disable-etcd:", role="agent").is_true("disable-etcd")


@pytest.mark.parametrize(
    ("content", "line", "cause"),
    [
        ("node-ip: 192.0.2.10\n192.0.2.11\ntoken: hunter2\n", 2, "a colon is missing"),
        ("a: b\ntoken: 'hunter2\nc: d\n", 2, "a quote is never closed"),
        ("a: b\ntls-san: [hunter2,\n  b\nc: d\n", 2, "lacks a comma or its ]"),
        ("tls-san:\n\t- hunter2\n", 2, "a tab"),
        ("a: b\n  token: hunter2\n", 2, "indented wrongly"),
        ("a: b\ntls-san: [hunter2?x]", 2, "a value with a ? needs quotes"),
        ("token: @hunter2", 1, "lacks quotes"),
        ("token: *hunter2", 1, "begins with * needs quotes"),
        ("token: &hunter2 [*hunter2]", 1, "no anchor that is complete"),
        ("token: !hunter2!x y", 1, "not valid YAML"),
        ("token: !!int hunter2", 1, "!! tag"),
        ('a: b\ntoken: "hunter2\\/"', 2, "no valid escape"),
        ("a: b\n<<: hunter2", 2, "<< takes only a mapping"),
        ("token:hunter2", 1, "with a space after the colon"),
        ("- hunter2", 1, "not `key: value`"),
        ("%YAML 1.2\n---\na: b", 1, "other than 1.1"),
        ("a: b\nselinux: hunter2", 2, "`selinux` is neither true nor false"),
        ("disable-etcd:", 1, "`disable-etcd` is neither true nor false"),
        ("a: b\n\ufeff# joined\nc: d\n", 2, "byte order mark"),
        ("a: b\ntoken: hunter2\x1b", 2, "a control character"),
        (b"a: b\n# caf\xe9 hunter2\n", 2, "neither UTF-8 nor UTF-16"),
        ("token: hunter2".encode("utf-16-le"), 1, "UTF-16 without a byte order mark"),
        ("token: hunter2".encode("utf-32"), 1, "UTF-32"),
        ("token:\u00a0s3cret\nnode-name: one\n".encode(), 1, "no-break space"),
    ],
)
def test_a_file_that_the_service_cannot_read_is_refused_by_line_and_never_quoted(content, line, cause):
    finding = refusal("cni: none", content)
    assert finding.object == "/1.yaml"
    assert finding.problem.startswith(f"/1.yaml, line {line}: ")
    assert cause in finding.problem


def test_two_names_for_one_flag_are_refused():
    problem = refusal("token: hunter2", flags="-t hunter2").problem
    assert "`-t` (the flags of k3s.service) and as `token` (/0.yaml, line 1)" in problem


def test_another_file_loads_as_plain_data_with_merges_and_unharmed_passwords():
    content = b"a: &a {password: 0123, port: 5000, skip: true}\n5000:\n  <<: *a\n  port: [1.10, ~]\n"
    first = {"password": "0123", "port": 5000, "skip": True}
    assert config_files.load("/r.yaml", content) == {"a": first, "5000": first | {"port": ["1.10", None]}}
    assert config_files.load("/r.yaml", b"") is None
    with pytest.raises(Failure, match=r"/r\.yaml, line 1: a key is a list or a mapping"):
        config_files.load("/r.yaml", b"password: {{ unfilled }}")


class Writer(yaml.SafeDumper):
    """Quotes all that Go might take for a number or a switch, and writes equal values as aliases if asked to."""

    def resolve(self, kind, value, implicit):
        is_doubtful = kind is yaml.ScalarNode and implicit[0] and (value[:1] in "+-.0123456789" or value in "yYnN")
        return "tag:yaml.org,2002:int" if is_doubtful else super().resolve(kind, value, implicit)


class AliasWriter(Writer):
    def ignore_aliases(self, _):
        return False


KEYS = st.sampled_from(["node-name", "data-dir", "token", "tls-san", "kubelet-arg", "node-label"])
TEXTS = st.text("abny017e.:/=,#'\"\\[]{}&*!|>%@~?_-é \n\t", max_size=30).map(str.strip)
ENCODINGS = st.sampled_from([("", "utf-8"), ("\ufeff", "utf-8"), ("\ufeff", "utf-16-le"), ("\ufeff", "utf-16-be")])


@pytest.mark.parametrize("style", ["block", "flow", "'", '"', "|", ">", "json", "anchors", "comments"])
@given(data=st.data(), width=st.sampled_from([5, 20, 1000]), end=st.sampled_from(["\n", "\r\n"]), saved=ENCODINGS)
def test_what_is_read_equals_what_was_written(style, data, width, end, saved):
    values = data.draw(st.dictionaries(KEYS, TEXTS | st.lists(TEXTS, min_size=1, max_size=3), min_size=1))
    options = {"Dumper": Writer, "width": width, "allow_unicode": True, "default_flow_style": style == "flow"}
    if style == "json":
        text = json.dumps(values, indent=data.draw(st.sampled_from([None, 2, "\t"])))
    elif style == "comments":
        parts = (yaml.dump({key: value}, **options) for key, value in values.items())
        text = "".join(f"# token: no\n\n{part}  # more\n" for part in parts)
    elif style == "anchors":
        values["again"] = next(iter(values.values()))
        text = yaml.dump(values, **options | {"Dumper": AliasWriter})
        assert "*id0" in text
    else:
        text = yaml.dump(values, default_style=style if len(style) == 1 else None, **options)
    content = (saved[0] + text.replace("\n", end)).encode(saved[1])
    assert texts(read(content)) == {key: each if isinstance(each, list) else [each] for key, each in values.items()}
    assert config_files.load("/f.yaml", content) == values
