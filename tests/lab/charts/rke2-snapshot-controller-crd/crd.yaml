---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: snapshots.lab.invalid}
spec:
  group: lab.invalid
  scope: Namespaced
  names: {kind: Snapshot, plural: snapshots}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
