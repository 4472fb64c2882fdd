"""What CI runs after `make test`: one story for each main path. Those of a file share a lab, and run in order."""

from scenarios.conftest import _lab, runs  # noqa: F401 (fixtures)
