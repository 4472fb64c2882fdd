"""What holds for the source as a whole."""

import ast
import re
import sys
from pathlib import Path

import pytest

from plugins.module_utils.rules.hosts import services

ROOT = Path(__file__).parents[2]
UTILS = ROOT / "plugins/module_utils"


def _imports(package):
    for path in (UTILS / package).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.level in (0, len(path.relative_to(UTILS).parts)):
                yield (node.module or node.names[0].name).partition(".")[0]


@pytest.mark.parametrize(("package", "allowed"), [("rules", set()), ("host", {"rules"})])
def test_code_for_the_nodes_needs_only_the_standard_library(package, allowed):
    assert set(_imports(package)) - sys.stdlib_module_names == allowed


def test_cluster_code_never_imports_host_code():
    assert "host" not in set(_imports("cluster"))


def test_every_finding_has_an_entry_in_the_manual():
    source = "".join(path.read_text() for path in (ROOT / "plugins").rglob("*.py"))
    ids = set(re.findall(r'(?:Finding|warning|_refusal)\(\s*"([a-z-]+)"', source))
    ids |= {services.NOT_STARTED, services.REVERTED, services.NOT_REVERTED}
    assert ids == set(re.findall(r"^\| `([a-z-]+)` \|", (ROOT / "docs/findings.md").read_text(), re.MULTILINE))


@pytest.mark.parametrize("page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name)
def test_each_link_in_the_manual_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            titles = re.findall("^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]
