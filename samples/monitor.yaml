# There is one monitor, and it has this name.
apiVersion: aci.attachmentmonitor/v1
kind: AaepMonitor
metadata:
  name: aaepmonitor
  # Deleting the monitor deletes every NAD that is not in use, so no uninstall or prune may delete it.
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  aaeps:
    - OCP_AAEP
