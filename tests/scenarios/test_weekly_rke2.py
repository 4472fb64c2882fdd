"""Configuration, a repair and certificates, on RKE2 with three members of etcd."""

from .weekly_jobs import *  # noqa: F403 (the tests)

SERVERS, AGENTS = 3, 1
