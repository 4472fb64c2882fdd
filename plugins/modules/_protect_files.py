#!/usr/bin/python
# Copyright (c) the evenkeel.cluster contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: _protect_files
short_description: Makes files readable by root alone
extends_documentation_fragment: [evenkeel.cluster.cluster.private]
"""
EXAMPLES = "# fmt: text\nOnly the collection uses it.\n"
