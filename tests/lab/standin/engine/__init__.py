"""A stand-in for the programs rke2 and k3s. It runs only on the lab's nodes, and shares no code with the collection."""
