---
# It names no number of replicas, as an autoscaler sets that.
apiVersion: apps/v1
kind: Deployment
metadata: {name: rke2-coredns}
spec:
  selector:
    matchLabels: {k8s-app: kube-dns}
  strategy:
    rollingUpdate: {maxUnavailable: 1, maxSurge: 25%}
  template:
    metadata:
      labels: {k8s-app: kube-dns}
    spec:
      serviceAccountName: coredns
      dnsPolicy: Default
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchExpressions: [{key: k8s-app, operator: In, values: [kube-dns]}]
      containers:
        - name: coredns
          image: "rancher/hardened-coredns:v1.{{ .Chart.AppVersion }}-build20250101"
          command: [coredns, -conf, /etc/coredns/Corefile]
          volumeMounts: [{name: config, mountPath: /etc/coredns}]
          readinessProbe:
            httpGet: {port: 8181, path: /ready}
            periodSeconds: 1
            timeoutSeconds: 5
      volumes:
        - name: config
          configMap: {name: coredns}
