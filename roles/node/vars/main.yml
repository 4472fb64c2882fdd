---
_evenkeel_run: "{{ lookup('evenkeel.cluster._run') }}"
