---
apiVersion: apps/v1
kind: Deployment
metadata: {name: traefik}
spec:
  selector:
    matchLabels: {k8s-app: traefik}
  template:
    metadata:
      labels: {k8s-app: traefik}
    spec:
      containers:
        - name: traefik
          image: "{{ .Values.image.repository }}:{{ .Values.image.tag }}"
