---
# A pod on the last node, under a budget that it can never meet.
apiVersion: v1
kind: List
items:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: ledger}
    spec:
      selector:
        matchLabels: {app: ledger}
      template:
        metadata:
          labels: {app: ledger}
        spec:
          nodeSelector: {kubernetes.io/hostname: agent-5}
          containers: [{name: main, image: "lab.invalid/busybox:1"}]
  - apiVersion: policy/v1
    kind: PodDisruptionBudget
    metadata: {name: ledger}
    spec:
      minAvailable: 1
      selector:
        matchLabels: {app: ledger}
