# A cluster that several teams share. Try a change first: vmm-lite plan --monitor FILE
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
  aaeps: [Rack1, Rack2]
  # An EPG goes to a namespace only if one rule has both.
  allow:
    - epgs: [Prod/*/*, common/shared/dmz]
      namespaces: [shop, shop-*]
    - epgs: [Fin/*/*]
      namespaceSelector:
        matchLabels: { team: fin }
  # Overrides the configured bridge options. A later rule wins, key by key.
  options:
    - epgs: ['*/*/*']
      set: { macspoofchk: true }
    - epgs: [Prod/storage/*]
      set: { mtu: 9000 }
  # A new NAD is called prod-shop-web, or what the EPG's cno-nad annotation says, and serves both AAEPs.
  naming: readable
