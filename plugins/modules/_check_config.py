#!/usr/bin/python
# Copyright (c) the evenkeel.cluster contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: _check_config
short_description: Compares a host's files with the wanted ones
extends_documentation_fragment: [evenkeel.cluster.cluster.private]
"""
EXAMPLES = "# fmt: text\nOnly the collection uses it.\n"
