"""A stand-in for the rke2 launcher. It runs only on the lab's nodes, and shares no code with the collection."""
