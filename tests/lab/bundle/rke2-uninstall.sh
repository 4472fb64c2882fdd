#!/bin/sh
echo "The lab's stand-in under /usr/local cannot be uninstalled. Use: lab down" >&2
exit 1
