apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: standard
  annotations: {storageclass.kubernetes.io/is-default-class: "true"}
provisioner: kubernetes.io/host-path
---
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata: {name: ordinary}
handler: runc
