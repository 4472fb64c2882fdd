---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: rke2-canal}
spec:
  selector:
    matchLabels: {k8s-app: canal}
  updateStrategy:
    rollingUpdate: {maxUnavailable: 1}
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
          command: [sh, -c, "trap exit TERM; echo ok >/readiness; httpd -f -p 127.0.0.1:9099 -h / & wait"]
          readinessProbe:
            httpGet: {host: 127.0.0.1, port: 9099, path: /readiness}
            periodSeconds: 1
            timeoutSeconds: 5
