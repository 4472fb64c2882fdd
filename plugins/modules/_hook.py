#!/usr/bin/python
# Copyright (c) the evenkeel.cluster contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: _hook
short_description: Tells the run that a hook begins or has ended
options:
  moment:
    description: The hook, such as V(after_drain).
    type: str
    required: true
  state:
    description: Whether its tasks are about to run, or have all run.
    type: str
    required: true
    choices: [running, done]
extends_documentation_fragment: [evenkeel.cluster.cluster.private]
"""
EXAMPLES = "# fmt: text\nOnly the collection uses it.\n"
