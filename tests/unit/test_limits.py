"""Input past a stated limit, in a process that has little memory and time."""

import gzip
import resource
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

from labkit import release

MEBIBYTE, MEMORY, CPU_SECONDS = 1 << 20, 256 << 20, 10
SUM = "ab" * 32
START = """
import contextlib, hashlib, pathlib, sys
from plugins.module_utils.rules.inputs import settings
from plugins.module_utils.rules.releases import artifacts
from plugins.module_utils.rules.releases.distributions import RKE2
from plugins.module_utils.rules.findings import Failure
from plugins.module_utils.rules.hosts.hosts import Host
from plugins.module_utils.rules.releases.versions import Version
from plugins.plugin_utils.releases import folders, sources, web
folder = sys.argv[1]
source = sources.Source(folder, Version.parse("v1.33.4+rke2r1"), pathlib.Path(folder), lambda *_: None)
"""
OBTAIN = "source.obtain('amd64', [Host('node', 'agent')])"

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a cap on memory")


def capped(code, folder):
    """Returns what the code printed, and its refusal."""

    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))
        resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))

    program = f"{START}\ntry:\n    exec({code!r})\nexcept Failure as failure:\n    print(failure)"
    options = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True, "preexec_fn": cap, "timeout": 60}
    done = subprocess.run(
        [sys.executable, "-c", program, folder], cwd=Path(__file__).parents[2], check=False, **options
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def header(kind, size):
    member = tarfile.TarInfo("bin/rke2")
    member.type, member.size = kind, size
    return member.tobuf(tarfile.GNU_FORMAT)


@pytest.mark.parametrize("kind", [tarfile.GNUTYPE_LONGNAME, tarfile.GNUTYPE_LONGLINK, tarfile.XHDTYPE, tarfile.XGLTYPE])
def test_a_tarball_with_a_3_gib_name_is_refused(tmp_path, kind):
    packed = gzip.compress(header(kind, 3 << 30)) + gzip.compress(b"a" * MEBIBYTE) * 3072
    (tmp_path / release.TARBALL).write_bytes(packed)
    release.write_checksums(tmp_path)
    assert "take more than 8 KiB for one file" in capped(OBTAIN, tmp_path)


def test_a_tarball_with_names_for_names_without_end_is_refused(tmp_path):
    packed = gzip.compress((header(tarfile.GNUTYPE_LONGNAME, 512) + b"a" * 512) * 5000)
    (tmp_path / release.TARBALL).write_bytes(packed)
    assert "[artifact-corrupt]" in capped("folders.offered(folder, RKE2)", tmp_path)


def test_a_binary_that_is_larger_than_the_memory_is_searched_for_its_version(tmp_path):
    zeros, end = gzip.compress(bytes(MEBIBYTE)) * 260, gzip.compress(b"v1.33.4+rke2r1".ljust(2048, b"\0"))
    (tmp_path / release.TARBALL).write_bytes(gzip.compress(header(tarfile.REGTYPE, 260 * MEBIBYTE + 512)) + zeros + end)
    assert capped("print(*folders.offered(folder, RKE2))", tmp_path) == "v1.33.4+rke2r1\n"


@pytest.mark.parametrize(
    ("name", "gibibytes", "code", "limit"),
    [
        (release.CHECKSUMS, 3, OBTAIN, "1 MiB"),
        (release.IMAGE_LIST, 3, OBTAIN, "1 MiB"),
        (release.TARBALL, 17, OBTAIN, "16,384 MiB"),
        ("ca.pem", 3, "web.authority_file(folder + '/ca.pem')", "1 MiB"),
    ],
)
def test_a_file_past_its_limit_is_refused(tmp_path, name, gibibytes, code, limit):
    (tmp_path / release.CHECKSUMS).write_text(f"{SUM}  {release.TARBALL}")
    with (tmp_path / name).open("wb") as file:
        file.truncate(gibibytes << 30)
    assert f"{name} is larger than {limit}" in capped(code, tmp_path)


def test_gates_that_yaml_aliases_make_huge_are_refused(tmp_path):
    code = "gates = ['x'] * 9\nfor _ in range(12): gates = [gates] * 9\nsettings.read({'gates': gates})"
    assert "evenkeel_gates is not valid: it has more than 65,536 characters" in capped(code, tmp_path)


def test_every_variable_is_refused_past_its_limit(tmp_path):
    code = "print(*(x.problem for x in settings.read_values(dict.fromkeys(settings.NAMES, 'a' * (50 << 20)))[1]))"
    said = capped(f"{code}\nprint(len(settings.NAMES))", tmp_path)
    assert said.count("it has more than") == int(said.split()[-1])


def test_repetitive_input_within_the_limits_is_read_in_time(tmp_path):
    code = """
for unit in (" ", "1", "a,", "a-", "-", "(", "/", "1h", "a:", '", "', "://", "@", "#"):
    settings.read_values({x: "a" + unit * (settings._longest(x) // len(unit) - 2) + "!" for x in settings.NAMES})
    artifacts.read_checksums((unit * (sources.LARGEST_LIST // len(unit))).encode())
    web.without_password("https://" + unit * (settings.LONGEST_VALUE // len(unit)))
with contextlib.suppress(Failure):
    web.authority_file("-----BEGIN CERTIFICATE-----" * 38000)
"""
    assert capped(code, tmp_path) == ""
