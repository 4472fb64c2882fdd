"""Real Kubernetes nodes in Linux namespaces, for testing upgrades. See docs/lab.md."""
