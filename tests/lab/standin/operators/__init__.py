"""Stand-ins for the controllers of Longhorn and KubeVirt. They share no code with the collection."""
