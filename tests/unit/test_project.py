"""What holds for the source as a whole."""

import ast
import graphlib
import re
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest
import yaml

from plugins.module_utils.rules.hosts import services
from plugins.plugin_utils import finding_texts
from tools import reference

ROOT = Path(__file__).parents[2]
UTILS = ROOT / "plugins/module_utils"


def _imports(path):
    """Yield the path of each file of ours that `path` imports, and the name of each other package."""
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module.partition(".")[0]
        elif isinstance(node, ast.ImportFrom):
            source = path.parents[node.level - 1].joinpath(*(node.module or "").split("."))
            modules = [source / alias.name for alias in node.names] if source.is_dir() else [source]
            yield from (module.with_suffix(".py") for module in modules)


def _dependencies(package):
    """The package's files, and all that they import, directly or through other files of ours."""
    found, waiting = set(), list((UTILS / package).rglob("*.py"))
    while waiting:
        each = waiting.pop()
        if isinstance(each, Path) and each not in found:
            waiting += _imports(each)
        found.add(each)
    return found


def test_code_for_the_nodes_needs_only_the_standard_library():
    assert {each for each in _dependencies("host") if isinstance(each, str)} - sys.stdlib_module_names == set()


@pytest.mark.parametrize(("package", "allowed"), [("rules", set()), ("host", {"rules"}), ("cluster", {"rules"})])
def test_rules_import_no_other_layer_and_the_other_layers_import_only_rules(package, allowed):
    layers = {each.relative_to(UTILS).parts[0] for each in _dependencies(package) if isinstance(each, Path)}
    assert layers - {package} == allowed


def test_every_finding_has_an_entry_in_the_manual():
    source = "".join(path.read_text() for path in (ROOT / "plugins").rglob("*.py"))
    ids = set(re.findall(r'(?:Finding|warning|_refusal)\(\s*"([a-z-]+)"', source))
    ids |= {services.NOT_STARTED, services.REVERTED, services.NOT_REVERTED}
    assert ids == {name for topic in finding_texts.by_topic().values() for name in topic}
    assert reference.FINDINGS.read_text() == reference.findings_page(), "run `make docs`"


def test_the_manual_is_short():
    pages = [ROOT / "README.md", *(page for page in ROOT.glob("docs/*.md") if page.name != "performance.md")]
    assert sum(len(page.read_text().split()) for page in pages) <= 10_000


@pytest.mark.parametrize("page", [*ROOT.glob("*.md"), *sorted(ROOT.glob("docs/**/*.md"))], ids=lambda page: page.name)
def test_each_link_in_the_manual_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            titles = re.findall("^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]


def _source_files():
    return sorted((ROOT / "plugins").rglob("*.py"))


def test_no_file_imports_itself_through_others():
    ours = {path: [each for each in _imports(path) if isinstance(each, Path)] for path in _source_files()}
    assert len(list(graphlib.TopologicalSorter(ours).static_order())) == len(ours)


def test_ansibles_private_parts_are_used_in_one_file():
    public = ("ansible.errors", "ansible.module_utils", "ansible.plugins.action", "ansible.plugins.lookup")
    public += ("ansible.plugins.callback", "ansible.utils.display")

    def is_private(node):
        if isinstance(node, ast.ImportFrom) and not node.level and node.module.partition(".")[0] == "ansible":
            return not node.module.startswith(public)
        return isinstance(node, ast.Attribute) and node.attr in ("_task", "_templar", "_loader", "_play_context")

    def is_own(node):
        return isinstance(node, ast.Attribute) and ast.unparse(node) == "self._task"

    trees = {path: ast.walk(ast.parse(path.read_text())) for path in _source_files()}
    users = [path.name for path, nodes in trees.items() if any(is_private(x) and not is_own(x) for x in nodes)]
    assert users == ["ansible_internals.py"]


def test_the_node_role_is_a_flat_list_of_public_modules_and_hooks():
    steps = yaml.safe_load((ROOT / "roles/node/tasks/main.yml").read_text())[-1]["block"]
    actions = {key for step in steps for key in step} - {"name", "when", "vars", "register"}
    grouped = yaml.safe_load((ROOT / "meta/runtime.yml").read_text())["action_groups"]["cluster"]
    public = {f"evenkeel.cluster.{name}" for name in grouped if name != "addon_job_replace"}
    assert actions == {*public, "ansible.builtin.meta", "ansible.builtin.include_role"}


def test_the_build_packs_nothing_that_a_user_keeps_in_the_clone(tmp_path):
    ours = {"CHANGELOG.md", "LICENSE", "README.md", "requirements.txt", "tests/config.yml", "meta/runtime.yml"}
    ours |= {f"{folder}/file" for folder in ("docs", "examples", "playbooks", "plugins", "roles")}
    theirs = """inventory hosts.yml change.yml converge.log releases/rke2 group_vars/all.yml kubeconfig rke2.yaml token
    production/hosts dev.ini test/hosts testing.yml playbook.yml extra-vars.yml metallb.yml .vault_pass downloads/k3s
    rollback.yml rotate_certificates.yml evenkeel-report/report.json tests/unit/file"""
    for name in (*ours, *theirs.split()):
        (tmp_path / "clone" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "clone" / name).touch()
    shutil.copy(ROOT / "galaxy.yml", tmp_path / "clone")
    words = [Path(sys.executable).with_name("ansible-galaxy"), "collection", "build", "clone"]
    subprocess.run(words, cwd=tmp_path, stdin=subprocess.DEVNULL, capture_output=True, check=True)
    with tarfile.open(next(tmp_path.glob("*.tar.gz"))) as archive:
        assert {each.name for each in archive if each.isfile()} == {*ours, "MANIFEST.json", "FILES.json"}
