---
evenkeel_hosts: all
