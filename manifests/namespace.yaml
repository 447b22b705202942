# No Pod Security level is set here: Cisco's pods may share this namespace, and use the host's network.
apiVersion: v1
kind: Namespace
metadata:
  name: aci-containers-system
  # It may hold the key's Secret and Cisco's controller, so no prune may delete it.
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
