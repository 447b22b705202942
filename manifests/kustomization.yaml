# `vmm-lite provision` renders these files, in this order, and `npm run chart` copies them into the Helm chart.
# As a base, they need an overlay that sets the image, the configuration and the key: see docs/gitops.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespace.yaml
  - crd.yaml
  # Before the permission that it limits.
  - node-guard.yaml
  - rbac.yaml
  - reader-role.yaml
  - config.yaml
  - deployment.yaml
  - service.yaml
  - deletion-guard.yaml
  - pod-guard.yaml
