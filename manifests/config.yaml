# The pods see the keys of both objects as the files of one directory.
apiVersion: v1
kind: ConfigMap
metadata:
  name: vmm-lite
  namespace: aci-containers-system
  labels:
    app.kubernetes.io/name: vmm-lite
data:
  config.yaml: |
    aci_config:
      apic_hosts:
        - apic1.example.com
      sync_login:
        keyfile: user.key
    vmm_lite_config:
      aaep_monitoring_enabled: true
      apic_username: vmm-lite
      bridge_name: br-vm
---
# The pods do not start until this holds user.key, the APIC user's private key.
apiVersion: v1
kind: Secret
metadata:
  name: vmm-lite
  namespace: aci-containers-system
  labels:
    app.kubernetes.io/name: vmm-lite
type: Opaque
