"""Molecule's default scenario, which fails on a deprecation warning, with the oldest and the newest ansible-core."""

import os
import re
import subprocess

import pytest

from helpers import environments
from labkit.places import CHECKOUT


@pytest.mark.parametrize("core", ["oldest", "newest"])
def test_the_default_scenario_passes(core, tmp_path):
    programs, log = environments.programs(core), tmp_path / "log"
    variables = {**os.environ, "LAB_ANSIBLE": str(programs), "LAB_ANSIBLE_LOG": str(log)}
    subprocess.run(["molecule", "test"], cwd=CHECKOUT, env=variables, stdin=subprocess.DEVNULL, check=True)
    # Unlike the scenario, the log has also seen the runs that were killed.
    said = log.read_text()
    assert "Complete: " in said
    # ansible-core 2.16 reports that one of its own check of a role's arguments.
    assert re.findall("DEPRECATION WARNING(?!.: Using a mapping for .action).*", said) == []
