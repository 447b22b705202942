# Written by `npm run chart`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: aaepmonitors.aci.attachmentmonitor
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
    meta.helm.sh/release-name: vmm-lite
    meta.helm.sh/release-namespace: aci-containers-system
  labels:
    app.kubernetes.io/name: vmm-lite
    app.kubernetes.io/managed-by: Helm
spec:
  group: aci.attachmentmonitor
  scope: Cluster
  names:
    kind: AaepMonitor
    listKind: AaepMonitorList
    plural: aaepmonitors
    singular: aaepmonitor
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Ready
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].status
        - name: In sync
          type: integer
          jsonPath: .status.inSync
        - name: Out of sync
          type: integer
          jsonPath: .status.outOfSync
        - name: Status
          type: string
          jsonPath: .status.status
          priority: 1
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          description: Names the AAEPs whose annotated EPGs get NetworkAttachmentDefinitions.
          type: object
          required:
            - spec
          x-kubernetes-validations:
            - rule: self.metadata.name == 'aaepmonitor'
              message: Only one instance with name aaepmonitor allowed
          properties:
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
            spec:
              description: The AAEPs to monitor, and the restrictions that the cluster administrator sets.
              type: object
              properties:
                aaeps:
                  type: array
                  items:
                    type: string
                  description: AAEP names in APIC. Removing one deletes its NADs that are not in use.
                allow:
                  description: Which EPGs may be published to which namespaces. If absent, every EPG is allowed in every namespace. If present, even if empty, one rule must match both the EPG and the namespace.
                  maxItems: 10000
                  type: array
                  items:
                    x-kubernetes-validations:
                      - rule: has(self.namespaces) || has(self.namespaceSelector)
                        message: a rule needs namespaces or namespaceSelector
                    type: object
                    properties:
                      epgs:
                        type: array
                        items:
                          type: string
                          pattern: ^[a-zA-Z0-9_.:*-]+/[a-zA-Z0-9_.:*-]+/[a-zA-Z0-9_.:*-]+$
                        description: Patterns of the form tenant/app/epg. A * matches any characters within a segment. Matching is case-sensitive.
                      namespaces:
                        description: Namespace name patterns, such as shop-*.
                        type: array
                        items:
                          type: string
                          pattern: ^[a-z0-9*-]+$
                      namespaceSelector:
                        description: Selects further namespaces by their labels. An empty selector selects all.
                        x-kubernetes-preserve-unknown-fields: true
                        anyOf:
                          - required:
                              - matchLabels
                            maxProperties: 1
                          - required:
                              - matchExpressions
                            maxProperties: 1
                          - required:
                              - matchLabels
                              - matchExpressions
                            maxProperties: 2
                          - maxProperties: 0
                        type: object
                        properties:
                          matchLabels:
                            description: Labels that must all be present.
                            type: object
                            additionalProperties:
                              type: string
                              pattern: ^([a-zA-Z0-9]([a-zA-Z0-9_.-]{0,61}[a-zA-Z0-9])?)?$
                            maxProperties: 16
                            x-kubernetes-validations:
                              - rule: self.all(key, key.matches('^([a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?/)?[a-zA-Z0-9]([a-zA-Z0-9_.-]{0,61}[a-zA-Z0-9])?$'))
                                message: each key must be a valid label key
                          matchExpressions:
                            description: Requirements that the labels must all meet.
                            maxItems: 16
                            type: array
                            items:
                              x-kubernetes-validations:
                                - rule: (self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) > 0)
                                  message: In and NotIn need values, and Exists and DoesNotExist take none
                              type: object
                              properties:
                                key:
                                  type: string
                                  pattern: ^([a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?/)?[a-zA-Z0-9]([a-zA-Z0-9_.-]{0,61}[a-zA-Z0-9])?$
                                  description: The label key.
                                operator:
                                  type: string
                                  enum:
                                    - In
                                    - NotIn
                                    - Exists
                                    - DoesNotExist
                                  description: How the label relates to the values.
                                values:
                                  description: The label values, for In and NotIn.
                                  type: array
                                  items:
                                    type: string
                                    pattern: ^([a-zA-Z0-9]([a-zA-Z0-9_.-]{0,61}[a-zA-Z0-9])?)?$
                              required:
                                - key
                                - operator
                    required:
                      - epgs
                options:
                  description: Per-EPG bridge options that override the configured ones. A later rule takes precedence for each key.
                  maxItems: 10000
                  type: array
                  items:
                    type: object
                    properties:
                      epgs:
                        type: array
                        items:
                          type: string
                          pattern: ^[a-zA-Z0-9_.:*-]+/[a-zA-Z0-9_.:*-]+/[a-zA-Z0-9_.:*-]+$
                        description: Patterns of the form tenant/app/epg. A * matches any characters within a segment. Matching is case-sensitive.
                      set:
                        minProperties: 1
                        description: The options. On a localnet, only mtu applies.
                        type: object
                        properties:
                          mtu:
                            description: The interface's MTU.
                            type: integer
                            minimum: 576
                            maximum: 9216
                          macspoofchk:
                            description: Drop frames from any MAC address but the interface's own.
                            type: boolean
                          portIsolation:
                            description: Keep isolated ports on one node from reaching one another.
                            type: boolean
                          disableContainerInterface:
                            description: Leave the pod-side interface down, as a VM requires.
                            type: boolean
                          preserveDefaultVlan:
                            description: Also put the port in VLAN 1.
                            type: boolean
                          ipam:
                            description: The IPAM plugin's configuration, or {} for none. Needs disableContainerInterface to be false.
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                            anyOf:
                              - required:
                                  - type
                                properties:
                                  type:
                                    enum:
                                      - dhcp
                              - required:
                                  - type
                                properties:
                                  type:
                                    enum:
                                      - host-local
                                anyOf:
                                  - required:
                                      - subnet
                                  - required:
                                      - ranges
                              - required:
                                  - type
                                properties:
                                  type:
                                    enum:
                                      - static
                              - required:
                                  - type
                                properties:
                                  type:
                                    enum:
                                      - whereabouts
                                anyOf:
                                  - required:
                                      - range
                                  - required:
                                      - ipRanges
                              - maxProperties: 0
                            properties:
                              type:
                                description: The plugin. host-local needs subnet or ranges, and whereabouts range or ipRanges.
                                type: string
                                enum:
                                  - dhcp
                                  - host-local
                                  - static
                                  - whereabouts
                              subnet:
                                description: The subnet of host-local, such as 192.0.2.0/24.
                                type: string
                                format: cidr
                          enabledad:
                            description: Detect duplicate addresses. Needs disableContainerInterface to be false.
                            type: boolean
                          isGateway:
                            description: Give the bridge an address, as the gateway. Needs ipam.
                            type: boolean
                          isDefaultGateway:
                            description: Also make it the default route. Needs isGateway.
                            type: boolean
                          forceAddress:
                            description: Replace the bridge's address if it differs. Needs isGateway.
                            type: boolean
                          ipMasq:
                            description: Masquerade traffic that leaves the network. Needs ipam.
                            type: boolean
                          ipMasqBackend:
                            description: The masquerading backend. Needs ipMasq.
                            type: string
                            enum:
                              - iptables
                              - nftables
                          hairpinMode:
                            description: Send frames back out of the port that they came from. Excludes promiscMode.
                            type: boolean
                          promiscMode:
                            description: Put the bridge in promiscuous mode.
                            type: boolean
                    required:
                      - epgs
                      - set
                naming:
                  description: How new NADs are named; no NAD is ever renamed. hashed, the default, is tenant-app-epg-hash. readable is the EPG's custom name, else tenant-app-epg, with one NAD for all AAEPs that have the same VLAN.
                  type: string
                  enum:
                    - hashed
                    - readable
                nodes:
                  description: Which nodes are cabled to which AAEP. The first rule that selects a node applies. For any other node, the AAEP is derived from LLDP and the access policies.
                  maxItems: 1000
                  type: array
                  items:
                    type: object
                    properties:
                      aaep:
                        type: string
                        pattern: ^[a-zA-Z0-9_.:-]{1,64}$
                        description: The AAEP name in APIC.
                      nodeSelector:
                        x-kubernetes-preserve-unknown-fields: true
                        anyOf:
                          - required:
                              - matchLabels
                            maxProperties: 1
                          - required:
                              - matchExpressions
                            maxProperties: 1
                          - required:
                              - matchLabels
                              - matchExpressions
                            maxProperties: 2
                          - maxProperties: 0
                        description: Selects the nodes by their labels. An empty selector selects all.
                        type: object
                        properties:
                          matchLabels:
                            description: Labels that must all be present.
                            type: object
                            additionalProperties:
                              type: string
                              pattern: ^([a-zA-Z0-9]([a-zA-Z0-9_.-]{0,61}[a-zA-Z0-9])?)?$
                            maxProperties: 16
                            x-kubernetes-validations:
                              - rule: self.all(key, key.matches('^([a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?/)?[a-zA-Z0-9]([a-zA-Z0-9_.-]{0,61}[a-zA-Z0-9])?$'))
                                message: each key must be a valid label key
                          matchExpressions:
                            description: Requirements that the labels must all meet.
                            maxItems: 16
                            type: array
                            items:
                              x-kubernetes-validations:
                                - rule: (self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) > 0)
                                  message: In and NotIn need values, and Exists and DoesNotExist take none
                              type: object
                              properties:
                                key:
                                  type: string
                                  pattern: ^([a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?/)?[a-zA-Z0-9]([a-zA-Z0-9_.-]{0,61}[a-zA-Z0-9])?$
                                  description: The label key.
                                operator:
                                  type: string
                                  enum:
                                    - In
                                    - NotIn
                                    - Exists
                                    - DoesNotExist
                                  description: How the label relates to the values.
                                values:
                                  description: The label values, for In and NotIn.
                                  type: array
                                  items:
                                    type: string
                                    pattern: ^([a-zA-Z0-9]([a-zA-Z0-9_.-]{0,61}[a-zA-Z0-9])?)?$
                              required:
                                - key
                                - operator
                    required:
                      - aaep
                      - nodeSelector
              required:
                - aaeps
            status:
              type: object
              default:
                observedGeneration: -1
              properties:
                status:
                  description: A one-line, human-readable summary.
                  type: string
                observedGeneration:
                  description: The generation that this status describes, or -1 before the first reconcile.
                  type: integer
                  format: int64
                  default: -1
                inSync:
                  description: The number of managed NADs that are in sync.
                  type: integer
                outOfSync:
                  description: The number of managed NADs that are out of sync.
                  type: integer
                conditions:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - type
                  items:
                    type: object
                    required:
                      - type
                      - status
                    properties:
                      type:
                        type: string
                      status:
                        type: string
                        enum:
                          - "True"
                          - "False"
                          - Unknown
                      reason:
                        type: string
                      message:
                        type: string
                      lastTransitionTime:
                        type: string
                        format: date-time
                      observedGeneration:
                        type: integer
                        format: int64
                problems:
                  description: Annotated EPGs that have no NAD, NADs that are out of sync, and warnings.
                  type: array
                  maxItems: 200
                  items:
                    type: object
                    properties:
                      epg:
                        description: The EPG's DN.
                        type: string
                      aaep:
                        type: string
                      namespace:
                        type: string
                      reason:
                        type: string
                      message:
                        description: The cause and the remediation.
                        type: string
                moreProblems:
                  description: The number of problems omitted from the list.
                  type: integer
