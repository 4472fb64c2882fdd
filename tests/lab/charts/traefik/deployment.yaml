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
          command: [sh, -c, "trap exit TERM; echo ok >/ping; httpd -f -p 9000 -h / & wait"]
          readinessProbe:
            httpGet: {port: 9000, path: /ping}
            periodSeconds: 1
            timeoutSeconds: 5
