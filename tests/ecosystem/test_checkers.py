"""The built collection and the example project pass the checks of Ansible's own tools. None needs the lab."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from helpers import environments
from labkit.places import CHECKOUT

OWN = Path(sys.executable).parent


def passes(programs, *words, folder, **variables):
    environment = {**os.environ, "PATH": f"{programs}:/usr/bin:/bin", "NO_COLOR": "1", **variables}
    options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    done = subprocess.run([programs / words[0], *words[1:]], cwd=folder, env=environment, check=False, **options)
    assert done.returncode == 0, done.stdout
    return done.stdout


@pytest.fixture(scope="module")
def tarball(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    passes(OWN, "ansible-galaxy", "collection", "build", CHECKOUT, folder=folder)
    return next(folder.glob("*.tar.gz"))


@pytest.fixture
def installed(tarball, tmp_path, monkeypatch):
    monkeypatch.setenv("ANSIBLE_COLLECTIONS_PATH", str(tmp_path))
    passes(OWN, "ansible-galaxy", "collection", "install", "--offline", tarball, folder=tmp_path)
    return tmp_path / "ansible_collections/evenkeel/cluster"


@pytest.mark.parametrize(
    ("core", "options"),
    [
        ("oldest", ["--python=3.11"]),
        ("usual", ["--python=3.12"]),
        ("usual", ["--python=3.8", "--test=compile", "--test=import"]),
        # Its pylint needs a library that is on no package index.
        ("newest", ["--python=3.13", "--skip-test=pylint"]),
    ],
    ids=["oldest", "usual", "nodes", "newest"],
)
def test_ansible_test_sanity(installed, core, options):
    programs = environments.programs(core)
    home = programs.parent / "home"
    (home / ".ansible/test/cache").mkdir(parents=True, exist_ok=True)
    # ansible-test keeps its files in the home folder, and passes none of pip's variables on.
    for own in (Path.home() / name for name in (".pip", ".config/pip")):
        if own.is_dir():
            shutil.copytree(own, home / own.relative_to(Path.home()), dirs_exist_ok=True)
    for listing in programs.parent.glob("lib/python3.*/site-packages/ansible_test/_internal/python_requirements.py"):
        for version in re.findall(r"pip='([\d.]+)'", listing.read_text()):
            name = f".ansible/test/cache/get_pip_{version.replace('.', '_')}.py"
            shutil.copy(Path(__file__).with_name("get_pip.py"), home / name)
    # To ansible-core 2.16's checker, a leading underscore still means deprecated, and not private.
    private = [
        path.relative_to(installed)
        for kind in ("modules", "lookup")
        for path in installed.glob(f"plugins/{kind}/_*.py")
    ]
    (installed / "tests/sanity").mkdir(parents=True, exist_ok=True)
    ignored = "".join(f"{path} validate-modules:collections-no-underscore-on-deprecation\n" for path in private)
    (installed / "tests/sanity/ignore-2.16.txt").write_text(ignored)
    places = {"HOME": str(home), "PATH": f"{programs}:{environments.programs('nodes')}:/usr/bin:/bin"}
    said = passes(programs, "ansible-test", "sanity", *options, folder=installed, **places)
    assert 'Running sanity test "import" on Python 3.' in said


def test_antsibull_docs(installed):
    options = ("--plugin-docs", "--validate-collection-refs=self", "--disallow-unknown-collection-refs")
    passes(environments.programs("checkers"), "antsibull-docs", "lint-collection-docs", *options, ".", folder=installed)


def test_galaxy_importer(tarball, tmp_path):
    said = passes(environments.programs("checkers"), "python", "-m", "galaxy_importer.main", tarball, folder=tmp_path)
    assert "Importer processing completed successfully" in said
    complaints = re.findall("^(?:WARNING|ERROR).*", said, re.MULTILINE)
    # The importer lints with its own settings, which dislike the underscore that marks a private role.
    assert [each for each in complaints if not re.match(r"WARNING: roles/_\w+:1: role-name:", each)] == []


def test_the_example_execution_environment_gets_the_collections_libraries(installed, tmp_path):
    programs, project = environments.programs("checkers"), shutil.copytree(CHECKOUT / "examples/awx", tmp_path / "awx")
    passes(programs, "ansible-builder", "create", folder=project)
    assert "ansible-galaxy collection install" in next((project / "context").glob("*file")).read_text()
    said = passes(programs, "ansible-builder", "introspect", installed.parents[2], folder=project)
    assert [name for name in ("kubernetes", "jmespath", "tzdata") if name not in said] == []
