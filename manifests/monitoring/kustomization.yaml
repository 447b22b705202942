# Optional, and needs the Prometheus Operator's CRDs: see docs/operations.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - service-monitor.yaml
  - alerts.yaml
configMapGenerator:
  - name: vmm-lite-dashboard
    namespace: aci-containers-system
    files: [vmm-lite.json=dashboard.json]
    options:
      disableNameSuffixHash: true
      labels:
        app.kubernetes.io/name: vmm-lite
        # What the dashboard sidecar of Grafana's Helm chart looks for.
        grafana_dashboard: '1'
