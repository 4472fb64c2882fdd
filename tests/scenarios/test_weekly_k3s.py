"""Configuration, a repair and certificates, on K3s with one server, whose restarts take the API away."""

from helpers.lab import K3S_OLD

from .weekly_jobs import *  # noqa: F403 (the tests)

SERVERS, AGENTS, OPTIONS = 1, 1, {"version": K3S_OLD}
