"""Stands where ansible-test keeps its download of get-pip.py, for a machine that reaches only a package index."""

import ensurepip
import subprocess
import sys

ensurepip.bootstrap()
subprocess.run([sys.executable, "-m", "pip", "install", *sys.argv[1:]], check=True)
