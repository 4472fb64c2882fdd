---
evenkeel_allow_downtime: false
evenkeel_waivers: []
evenkeel_leave_pods: []
evenkeel_delete_pods: []
evenkeel_drain_timeout: 10m
evenkeel_start_timeout: 15m
evenkeel_workload_timeout: 10m
evenkeel_stop_vms: []
evenkeel_migration_timeout: 30m
