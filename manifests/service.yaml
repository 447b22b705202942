apiVersion: v1
kind: Service
metadata:
  name: vmm-lite
  namespace: aci-containers-system
  labels:
    app.kubernetes.io/name: vmm-lite
spec:
  selector:
    app.kubernetes.io/name: vmm-lite
  ports:
    - name: metrics
      port: 8091
      targetPort: metrics
