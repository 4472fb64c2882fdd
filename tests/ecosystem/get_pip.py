"""Stands where ansible-test keeps its download of get-pip.py, for a machine that reaches only a package index."""

import subprocess
import sys

subprocess.run([sys.executable, "-m", "ensurepip"], check=True)
pip = [sys.executable, "-m", "pip", "--quiet"]
subprocess.run([*pip, "install", *(each for each in sys.argv[1:] if each.startswith("pip=="))], check=True)
subprocess.run([*pip, "uninstall", "--yes", "setuptools"], check=True)
