"""Real Kubernetes nodes in Linux namespaces, for testing upgrades. See docs/dev/lab.md."""
