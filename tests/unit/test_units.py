"""The environment and the command that systemd gives a service."""

import pytest

from plugins.module_utils.rules.config import command_lines
from plugins.module_utils.rules.hosts import units

INSTALLERS = """[Service]
ExecStartPre=-/sbin/modprobe overlay
ExecStart=/usr/local/bin/k3s \\
    server \\
\t'--data-dir' \\
\t'/srv/k3s data' \\
# '--disable-etcd' \\
\t'--cluster-init' \\
\t'--kubelet-arg=eviction-hard=a<1,b<2' \\

Restart=always
"""
WORDS = ["/usr/local/bin/k3s", "server", "--data-dir", "/srv/k3s data", "--cluster-init"]
WORDS += ["--kubelet-arg=eviction-hard=a<1,b<2"]


def shown(line, path=""):
    times = "start_time=[n/a] ; stop_time=[n/a] ; pid=0 ; code=(null) ; status=0/0"
    return f"{{ path={path or line.split()[0]} ; argv[]={line} ; ignore_errors=no ; {times} }}"


@pytest.mark.parametrize("text", [INSTALLERS, INSTALLERS.replace("\n", "\r\n"), INSTALLERS.partition("\n\n")[0]])
def test_the_flags_are_read_as_the_installer_writes_them(text):
    assert units.command(shown(" ".join(WORDS)), [text], {}) == WORDS


def test_a_drop_in_replaces_the_command_and_variables_are_filled_in():
    line = "/opt/bin/k3s agent $MORE --node-name=${NAME} $UNSET -t a$$b$NAME"
    texts = [INSTALLERS, f"[Service]\nExecStart=\nExecStart=-{line}"]
    words = units.command(shown(line), texts, {"MORE": "-d '/a b'", "NAME": "one"})
    assert words == ["/opt/bin/k3s", "agent", "-d", "/a b", "--node-name=one", "-t", "a$b$NAME"]


@pytest.mark.parametrize(
    ("written", "line", "words"),
    [
        ("/k3s --node-name %H", "/k3s --node-name edge-1", ["--node-name", "edge-1"]),
        ("/k3s -d '/srv/%H  data' x", "/k3s -d /srv/edge-1  data x", ["-d", "/srv/edge-1  data", "x"]),
        ("/k3s a b 'a b' '' c", "/k3s a b a b  c", ["a", "b", "a b", "", "c"]),
        (r"/k3s 'it\'s one' \; x", "/k3s it's one ; x", ["it's one", ";", "x"]),
        ("@/k3s 'other name' server", "other name server", ["server"]),
        (":/k3s $KEPT", "/k3s $KEPT", ["$KEPT"]),
        ("/k3s --added-since-the-reload -d '/a b'", "/k3s -d /a b", ["-d", "/a b"]),
    ],
)
def test_the_words_are_systemds_and_the_file_only_groups_them(written, line, words):
    assert units.command(shown(line, "/k3s"), [f"ExecStart={written}"], {}) == ["/k3s", *words]


@pytest.mark.parametrize("value", ["", "{ path=/k3s ; argv[]=/k3s ser", shown("/k3s $FLAGS")])
def test_a_command_that_cannot_be_read_is_empty(value):
    assert units.command(value, [INSTALLERS], {"FLAGS": "'open"}) == []


@pytest.mark.parametrize("value", ['"FLAGS=--datastore-endpoint=mysql://db --node-name=one" A=1', "[unprintable] A=1"])
def test_flags_may_come_from_one_quoted_variable(value):
    text = 'Environment="FLAGS=--datastore-endpoint=mysql://db --node-name=one" A=1\nExecStart=/k3s server $FLAGS'
    words = units.command(shown("/k3s server $FLAGS"), [text], units.environment(value, [], [text]))
    assert command_lines.read_flags(words) == {"datastore-endpoint": ["mysql://db"], "node-name": ["one"]}


def test_the_escapes_of_systemctl_are_undone():
    assert units.environment(r'"A=p\$w\`\"\\n #" B=', []) == {"A": 'p$w`"\\n #', "B": ""}
    assert units.environment("A=it's B=2", []) == {"A": "it's", "B": "2"}


def test_each_file_overrides_what_came_before():
    assert units.environment("A=0 B=0 C=0", [b"A=1\nB=1", b"B=2"]) == {"A": "1", "B": "2", "C": "0"}


@pytest.mark.parametrize(
    ("content", "value"),
    [
        (b'# A=no\r\n; A=no\r\nA="one"\r\n', "one"),
        (b"  A = one two  \n", "one two"),
        (b"A=--one \\\n  --two\n", "--one   --two"),
        (b'A="one \\\ntwo"', "one two"),
        (b"A='one\n\\two'", "one\n\\two"),
        (rb'A="\$\"\n"', '$"\\n'),
        (b'A=one "two" # three', 'one "two" # three'),
        (b"A='one' \"two\"three\\ ", "onetwothree "),
        (b"A=one\nexport A=two\nA\n", "one"),
        (b"# caf\xe9\nA=", ""),
        ("\ufeff# A=no\nA=one".encode(), "one"),
    ],
)
def test_an_environment_file_is_read_by_systemds_rules(content, value):
    assert (units.environment("", [content]), units.ignored_environment(content)) == ({"A": value}, "")


@pytest.mark.parametrize(
    ("content", "left", "reason"),
    [
        ("A=1\nB=2".encode("utf-8-sig"), {"B": "2"}, "byte order mark"),
        ("A=1\nB=2".encode("utf-16"), {}, "UTF-16"),
        (b"A=1\nB=caf\xe9", {}, "line 2 is not UTF-8"),
        (b"A=1\r\nB=--one \\\r\n  --two\r\n", {"A": "1", "B": "--one "}, "does not continue the value of line 2"),
    ],
)
def test_what_systemd_drops_from_a_file_is_dropped_and_explained(content, left, reason):
    assert units.environment("", [content]) == left
    assert reason in units.ignored_environment(content)
