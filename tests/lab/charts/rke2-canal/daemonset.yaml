---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: rke2-canal}
spec:
  selector:
    matchLabels: {k8s-app: canal}
  updateStrategy:
    rollingUpdate: {maxUnavailable: 2}
  template:
    metadata:
      labels: {k8s-app: canal}
    spec:
      hostNetwork: true
      nodeSelector: {kubernetes.io/os: linux}
      tolerations: [{operator: Exists}]
      containers:
        - name: calico-node
          image: "rancher/hardened-calico:v3.{{ .Chart.AppVersion }}-build20250101"
