"""Outsize input is read or refused quickly, under a cap on memory and time."""

import subprocess
import sys
from pathlib import Path

import pytest

PROGRAM = """
import base64, resource, sys
resource.setrlimit(resource.RLIMIT_CPU, (5, 5))
if sys.platform == "linux":
    resource.setrlimit(resource.RLIMIT_AS, (300 * 2**20, 300 * 2**20))
from plugins.module_utils.rules import redaction
from plugins.module_utils.rules.config import secrets
from plugins.module_utils.rules.hosts import units
from plugins.module_utils.rules.findings import Failure
from plugins.module_utils.rules.config.sources import LARGEST_FILE, Sources
from plugins.plugin_utils.config import config_files

def read(text):
    config_files.load("/f.yaml", text.encode())
    return config_files.read(Sources("k3s", "server", "k3s", files={"/f.yaml": base64.b64encode(text.encode())}))

def bomb(level):
    return "a0: &a0 {k: v}\\n" + "".join(f"a{n + 1}: &a{n + 1} {level}\\n".replace("*", f"*a{n}") for n in range(200))

try:
    print(%s)
except Failure as failure:
    print(failure)
"""


def capped(expression):
    command = [sys.executable, "-c", PROGRAM % expression]
    done = subprocess.run(
        command, cwd=Path(__file__).parents[2], capture_output=True, text=True, timeout=120, check=False
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.strip()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("'a: ' + '[' * 2000 + ']' * 2000", "line 1: it is nested more than 64 deep"),
        ("'a: ' + '[' * 1_000_000", "line 1: it is nested more than 64 deep"),
        ("'a:\\n' + '- ' * 2000", "line 2: it is nested more than 64 deep"),
        ("bomb('[*]')", "it is nested more than 64 deep"),
        ("bomb('[*, *, *, *, *, *, *, *, *]')", "it passes 50000 values"),
        ("bomb('{<<: [*, *, *]}')", "it passes 50000 values"),
        ("'a: &a ' + 'x' * 500_000 + '\\nb: [' + '*a, ' * 10_000 + ']'", "2097152 characters"),
        ("'a: [' + 'x,' * 500_000 + ']'", "it passes 50000 values"),
        ("'#' * (LARGEST_FILE + 1)", "is larger than 1048576 bytes"),
    ],
)
def test_a_file_past_a_limit_is_refused(text, cause):
    said = capped(f"read({text})")
    assert said.startswith("[config-invalid] /f.yaml")
    assert cause in said


@pytest.mark.parametrize(
    ("expression", "result"),
    [
        ("len(read('token: a' + ' ' * 20_000 + 'b').text('token'))", "20002"),
        ("len(read('token: ' + '1' * 500_000).text('token'))", "500000"),
        ("len(read('a+: x\\n' * 20_000).items('a'))", "20000"),
        ("len(read('#' * LARGEST_FILE).values)", "0"),
        ("len(units.environment('', [b'A=' + b' ' * 200_000 + b'a' + b' ' * 200_000 + b'b'])['A'])", "200002"),
        ("len(secrets.of(read('datastore-endpoint: a:' + '@' * 100_000), {}, None, [])) > 0", "True"),
    ],
)
def test_a_long_value_within_the_limits_is_read(expression, result):
    assert capped(expression) == result


def test_masking_takes_linear_time():
    pieces = [
        " ",
        "-",
        "eyJ-",
        "://",
        "://a:",
        "a:",
        "@",
        "_proxy=",
        "_proxy=a:",
        "token ",
        "\x1b[",
        "\x1b]",
        "1",
        "K10",
    ]
    line = "'http://a:' + piece * (200_000 // len(piece))"
    assert capped(f"len([redaction.plain_log({line}, ['11', '1111']) for piece in {pieces!r}])") == str(len(pieces))
