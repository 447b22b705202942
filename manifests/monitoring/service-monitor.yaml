apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: vmm-lite
  namespace: aci-containers-system
  labels:
    app.kubernetes.io/name: vmm-lite
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: vmm-lite
  endpoints:
    - port: metrics
      path: /metrics
      interval: 30s
