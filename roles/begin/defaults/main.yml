---
evenkeel_artifacts: ""
evenkeel_hosts: all
evenkeel_exclude_nodes: []
evenkeel_report_dir: evenkeel-report
evenkeel_kubeconfig: ""
evenkeel_context: ""
evenkeel_allow_downtime: false
evenkeel_waivers: []
evenkeel_leave_pods: []
evenkeel_delete_pods: []
evenkeel_gate_timeout: 5m
evenkeel_drain_timeout: 10m
evenkeel_start_timeout: 15m
evenkeel_workload_timeout: 10m
