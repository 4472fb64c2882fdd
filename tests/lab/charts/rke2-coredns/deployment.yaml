---
apiVersion: apps/v1
kind: Deployment
metadata: {name: rke2-coredns}
spec:
  selector:
    matchLabels: {k8s-app: kube-dns}
  template:
    metadata:
      labels: {k8s-app: kube-dns}
    spec:
      containers:
        - name: coredns
          image: "rancher/hardened-coredns:v1.{{ .Chart.AppVersion }}-build20250101"
