# Optional. It limits ports only; add `from` and `to` to limit addresses too.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: vmm-lite
  namespace: aci-containers-system
  labels:
    app.kubernetes.io/name: vmm-lite
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: vmm-lite
  policyTypes: [Ingress, Egress]
  ingress:
    # The port of daemon.listen, by number: OVN-Kubernetes reads a named port as all ports.
    - ports:
        - { protocol: TCP, port: 8091 }
  egress:
    # APIC and the API server.
    - ports:
        - { protocol: TCP, port: 443 }
        - { protocol: TCP, port: 6443 }
    # DNS. OpenShift's pods for it listen on 5353.
    - ports:
        - { protocol: UDP, port: 53 }
        - { protocol: TCP, port: 53 }
        - { protocol: UDP, port: 5353 }
        - { protocol: TCP, port: 5353 }
