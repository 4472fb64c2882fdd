import os
from pathlib import Path

import pytest
from hypothesis import settings

os.environ["ANSIBLE_COLLECTIONS_PATH"] = str(Path(__file__).resolve().parents[1] / "playbooks/collections")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=200)
settings.load_profile("seeded")
pytest.register_assert_rewrite("helpers", "scenarios.weekly_jobs")
