# Written by `npm run chart`. Do not edit.
base:
  - apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingAdmissionPolicy
    metadata:
      name: vmm-lite-nodes
      labels:
        app.kubernetes.io/name: vmm-lite
    spec:
      failurePolicy: Fail
      matchConstraints:
        matchPolicy: Equivalent
        namespaceSelector: {}
        objectSelector: {}
        resourceRules:
          - apiGroups:
              - ""
            apiVersions:
              - v1
            resources:
              - nodes
              - nodes/status
            operations:
              - UPDATE
            scope: Cluster
      matchConditions:
        - name: the-daemon
          expression: request.userInfo.username == 'system:serviceaccount:aci-containers-system:vmm-lite'
      variables:
        - name: parts
          expression: "[[dyn(oldObject), dyn(object), dyn(['metadata', 'status'])], [dyn(oldObject.metadata), dyn(object.metadata), dyn(['annotations', 'managedFields'])], [dyn(oldObject.metadata.?annotations.orValue({})), dyn(object.metadata.?annotations.orValue({})), dyn(['aci.attachmentmonitor/aaep'])], [dyn(oldObject.status), dyn(object.status), dyn(['capacity', 'allocatable'])]]"
        - name: resources
          expression: "['capacity', 'allocatable'].map(field, [dyn(oldObject.status)[?field].orValue({}), dyn(object.status)[?field].orValue({})])"
      validations:
        - expression: variables.parts.all(part, [part[0], part[1]].all(side, side.all(key, key in part[2] || (key in part[0] && key in part[1] && part[0][key] == part[1][key]))))
          reason: Forbidden
          message: vmm-lite may change nothing on a node but its own resources and the annotation aci.attachmentmonitor/aaep.
        - expression: variables.resources.all(pair, pair.all(side, side.all(key, (key.startsWith('aci.attachmentmonitor/') && key != 'aci.attachmentmonitor/fenced') || (key in pair[0] && key in pair[1] && pair[0][key] == pair[1][key]))))
          reason: Forbidden
          message: vmm-lite may change only its own resources on a node, whose names start with aci.attachmentmonitor/.
  - apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingAdmissionPolicyBinding
    metadata:
      name: vmm-lite-nodes
      labels:
        app.kubernetes.io/name: vmm-lite
    spec:
      policyName: vmm-lite-nodes
      validationActions:
        - Deny
  - apiVersion: v1
    kind: ServiceAccount
    metadata:
      name: vmm-lite
      namespace: aci-containers-system
      labels:
        app.kubernetes.io/name: vmm-lite
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    metadata:
      name: vmm-lite
      labels:
        app.kubernetes.io/name: vmm-lite
    rules:
      - apiGroups:
          - k8s.cni.cncf.io
        resources:
          - network-attachment-definitions
        verbs:
          - get
          - list
          - watch
          - create
          - patch
          - delete
      - apiGroups:
          - aci.attachmentmonitor
        resources:
          - aaepmonitors
        verbs:
          - get
          - list
          - watch
      - apiGroups:
          - aci.attachmentmonitor
        resources:
          - aaepmonitors/status
        verbs:
          - patch
      - apiGroups:
          - apiextensions.k8s.io
        resources:
          - customresourcedefinitions
        resourceNames:
          - aaepmonitors.aci.attachmentmonitor
        verbs:
          - get
      - apiGroups:
          - ""
        resources:
          - namespaces
        verbs:
          - list
          - watch
      - apiGroups:
          - ""
        resources:
          - events
        verbs:
          - create
      - apiGroups:
          - ""
        resources:
          - pods
        verbs:
          - get
          - list
          - watch
      - apiGroups:
          - kubevirt.io
        resources:
          - virtualmachines
          - virtualmachineinstances
          - virtualmachineinstancereplicasets
        verbs:
          - get
          - list
          - watch
      - apiGroups:
          - pool.kubevirt.io
        resources:
          - virtualmachinepools
        verbs:
          - get
          - list
          - watch
      - apiGroups:
          - apps
        resources:
          - deployments
          - statefulsets
          - daemonsets
        verbs:
          - get
          - list
          - watch
      - apiGroups:
          - batch
        resources:
          - cronjobs
          - jobs
        verbs:
          - get
          - list
          - watch
      - apiGroups:
          - forklift.konveyor.io
        resources:
          - plans
          - networkmaps
        verbs:
          - get
          - list
          - watch
      - apiGroups:
          - ""
        resources:
          - nodes
        verbs:
          - get
          - list
          - watch
      - apiGroups:
          - nmstate.io
        resources:
          - nodenetworkstates
        verbs:
          - get
          - list
          - watch
      - apiGroups:
          - ""
        resources:
          - nodes/status
        verbs:
          - patch
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRoleBinding
    metadata:
      name: vmm-lite
      labels:
        app.kubernetes.io/name: vmm-lite
    roleRef:
      apiGroup: rbac.authorization.k8s.io
      kind: ClusterRole
      name: vmm-lite
    subjects:
      - kind: ServiceAccount
        name: vmm-lite
        namespace: aci-containers-system
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: Role
    metadata:
      name: vmm-lite
      namespace: aci-containers-system
      labels:
        app.kubernetes.io/name: vmm-lite
    rules:
      - apiGroups:
          - coordination.k8s.io
        resources:
          - leases
        verbs:
          - create
      - apiGroups:
          - coordination.k8s.io
        resources:
          - leases
        resourceNames:
          - vmm-lite
        verbs:
          - get
          - update
      - apiGroups:
          - apps
        resources:
          - deployments
        resourceNames:
          - aci-containers-controller
        verbs:
          - get
      - apiGroups:
          - ""
        resources:
          - configmaps
        resourceNames:
          - aci-containers-config
        verbs:
          - get
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: RoleBinding
    metadata:
      name: vmm-lite
      namespace: aci-containers-system
      labels:
        app.kubernetes.io/name: vmm-lite
    roleRef:
      apiGroup: rbac.authorization.k8s.io
      kind: Role
      name: vmm-lite
    subjects:
      - kind: ServiceAccount
        name: vmm-lite
        namespace: aci-containers-system
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    metadata:
      name: vmm-lite-reader
      labels:
        app.kubernetes.io/name: vmm-lite
        rbac.authorization.k8s.io/aggregate-to-cluster-reader: "true"
    rules:
      - apiGroups:
          - aci.attachmentmonitor
        resources:
          - aaepmonitors
        verbs:
          - get
          - list
          - watch
      - apiGroups:
          - config.openshift.io
        resources:
          - clusterversions
        resourceNames:
          - version
        verbs:
          - get
  - apiVersion: v1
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
  - apiVersion: apps/v1
    kind: Deployment
    metadata:
      name: vmm-lite
      namespace: aci-containers-system
      labels:
        app.kubernetes.io/name: vmm-lite
    spec:
      replicas: 2
      strategy:
        type: RollingUpdate
        rollingUpdate:
          maxSurge: 25%
          maxUnavailable: 25%
      selector:
        matchLabels:
          app.kubernetes.io/name: vmm-lite
      template:
        metadata:
          labels:
            app.kubernetes.io/name: vmm-lite
        spec:
          serviceAccountName: vmm-lite
          enableServiceLinks: false
          nodeSelector:
            kubernetes.io/os: linux
          securityContext:
            runAsNonRoot: true
            seccompProfile:
              type: RuntimeDefault
          topologySpreadConstraints:
            - topologyKey: kubernetes.io/hostname
              maxSkew: 1
              whenUnsatisfiable: ScheduleAnyway
              labelSelector:
                matchLabels:
                  app.kubernetes.io/name: vmm-lite
              matchLabelKeys:
                - pod-template-hash
          containers:
            - name: vmm-lite
              image: registry.example.com/vmm-lite:0.2.0
              imagePullPolicy: IfNotPresent
              args:
                - run
                - --config
                - /etc/vmm-lite/config.yaml
              env:
                - name: POD_NAMESPACE
                  valueFrom:
                    fieldRef:
                      fieldPath: metadata.namespace
              ports:
                - name: metrics
                  containerPort: 8091
              livenessProbe:
                httpGet:
                  path: /healthz
                  port: metrics
                periodSeconds: 20
                timeoutSeconds: 5
              readinessProbe:
                httpGet:
                  path: /readyz
                  port: metrics
                periodSeconds: 10
                timeoutSeconds: 5
              resources:
                requests:
                  cpu: 20m
                  memory: 128Mi
                limits:
                  memory: 512Mi
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities:
                  drop:
                    - ALL
              terminationMessagePolicy: FallbackToLogsOnError
              volumeMounts:
                - name: config
                  mountPath: /etc/vmm-lite
                  readOnly: true
          volumes:
            - name: config
              projected:
                sources:
                  - configMap:
                      name: vmm-lite
                  - secret:
                      name: vmm-lite
                      items:
                        - key: user.key
                          path: user.key
  - apiVersion: policy/v1
    kind: PodDisruptionBudget
    metadata:
      name: vmm-lite
      namespace: aci-containers-system
      labels:
        app.kubernetes.io/name: vmm-lite
    spec:
      maxUnavailable: 1
      unhealthyPodEvictionPolicy: AlwaysAllow
      selector:
        matchLabels:
          app.kubernetes.io/name: vmm-lite
  - apiVersion: v1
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
  - apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingAdmissionPolicy
    metadata:
      name: vmm-lite
      labels:
        app.kubernetes.io/name: vmm-lite
    spec:
      failurePolicy: Fail
      matchConstraints:
        matchPolicy: Equivalent
        namespaceSelector: {}
        objectSelector: {}
        resourceRules:
          - apiGroups:
              - k8s.cni.cncf.io
            apiVersions:
              - v1
            resources:
              - network-attachment-definitions
            operations:
              - DELETE
            scope: Namespaced
      matchConditions:
        - name: managed
          expression: has(oldObject.metadata.annotations) && 'managed-by' in oldObject.metadata.annotations && oldObject.metadata.annotations['managed-by'] == 'cisco-network-operator'
        - name: not-the-daemon-or-the-garbage-collector
          expression: "!(request.userInfo.username in [ 'system:serviceaccount:aci-containers-system:vmm-lite', 'system:serviceaccount:kube-system:generic-garbage-collector', 'system:kube-controller-manager'])"
      validations:
        - expression: namespaceObject != null && has(namespaceObject.metadata.deletionTimestamp)
          reason: Forbidden
          message: This NAD is managed by vmm-lite, and follows an EPG in APIC. To remove it, detach the EPG from the AAEP, or take this namespace out of the EPG's annotation; the NAD then goes once nothing uses it. Only if vmm-lite is no longer to manage it, first remove its managed-by annotation.
  - apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingAdmissionPolicyBinding
    metadata:
      name: vmm-lite
      labels:
        app.kubernetes.io/name: vmm-lite
    spec:
      policyName: vmm-lite
      validationActions:
        - Deny
  - apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingAdmissionPolicy
    metadata:
      name: vmm-lite-pods
      labels:
        app.kubernetes.io/name: vmm-lite
    spec:
      failurePolicy: Ignore
      paramKind:
        apiVersion: k8s.cni.cncf.io/v1
        kind: NetworkAttachmentDefinition
      matchConstraints:
        matchPolicy: Equivalent
        namespaceSelector: {}
        objectSelector: {}
        resourceRules:
          - apiGroups:
              - ""
            apiVersions:
              - v1
            resources:
              - pods
            operations:
              - CREATE
            scope: Namespaced
      variables:
        - name: selections
          expression: "['k8s.v1.cni.cncf.io/networks', 'v1.multus-cni.io/default-network'] .map(key, object.metadata.?annotations[?key].orValue('')) .filter(text, text.contains(params.metadata.name) || text.contains(r'\\u00'))"
        - name: listReferences
          expression: "variables.selections.filter(text, !text.matches('[[{\"]')).join(',').split(',') .map(item, item.split('@')[0].split('/').map(part, part.trim())) .map(parts, parts.size() == 1 ? ['', parts[0]] : parts)"
        - name: decodedJson
          expression: "variables.selections.filter(text, text.matches('[[{\"]')).join(',') .findAll(r'\\\\u00[2-7][[:xdigit:]]|\\\\.|[^\\\\]+') .map(token, !token.startsWith(r'\\u00') ? token : ['_____________-._', '0123456789______', '_ABCDEFGHIJKLMNO', 'PQRSTUVWXYZ_____', '_abcdefghijklmno', 'pqrstuvwxyz_____'] [int(token.charAt(4)) - 2].charAt('0123456789abcdef'.indexOf(token.charAt(5).lowerAscii()))) .join()"
        - name: normalizedJson
          expression: "variables.decodedJson.findAll(r'\"([^\"\\\\]|\\\\.)*\"|[{}:,]') .map(token, token.matches(r'^\".*[{}:\\\\]') ? '\"_\"' : token).join()"
        - name: objectPattern
          expression: r'\{([^{}]|\{([^{}]|\{([^{}]|\{([^{}]|\{([^{}]|\{[^{}]*\})*\})*\})*\})*\})*\}'
        - name: jsonReferences
          expression: variables.normalizedJson.findAll(variables.objectPattern) .map(item, item.substring(1).findAll('"[^",]*":"[^"]*"|' + variables.objectPattern)) .map(members, ['(?i)^"namespace"', '(?i)^"name"'] .map(key, [''] + members.filter(member, member.matches(key)).map(member, member.split('"')[3])) .map(values, values[values.size() - 1]))
        - name: isReferenced
          expression: "variables.selections.size() > 0 && (variables.listReferences + variables.jsonReferences).exists(reference, reference[1] == params.metadata.name && (reference[0] == '' ? request.namespace : reference[0]) == params.metadata.namespace)"
        - name: nadKey
          expression: params.metadata.namespace + '/' + params.metadata.name
        - name: resource
          expression: params.metadata.?annotations[?'k8s.v1.cni.cncf.io/resourceName'].orValue('')
        - name: isFenced
          expression: "variables.resource == 'aci.attachmentmonitor/fenced' || params.?spec.?config.orValue('').matches(r'\"bridge\"\\s*:\\s*\"fenced by vmm-lite: ')"
      validations:
        - expression: "!variables.isReferenced || !variables.isFenced"
          reason: Forbidden
          messageExpression: "'NAD ' + variables.nadKey + ' is fenced by vmm-lite: its VLAN belongs to another EPG. Use another NAD, ' + 'or have its EPG bound with a free VLAN. For details, run: vmm-lite explain ' + variables.nadKey"
        - expression: "!variables.isReferenced || variables.isFenced || variables.resource == '' || (object.spec.containers + object.spec.?initContainers.orValue([])) .exists(container, container.?resources.?requests[?variables.resource].orValue('0') != '0')"
          reason: Forbidden
          messageExpression: "'The VLAN of NAD ' + variables.nadKey + ' belongs to another EPG on some nodes. Add \"' + variables.resource + ': 1\" to the resources.limits of a container. For a VM, install the network-resources-injector.'"
  - apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingAdmissionPolicyBinding
    metadata:
      name: vmm-lite-pods
      labels:
        app.kubernetes.io/name: vmm-lite
    spec:
      policyName: vmm-lite-pods
      validationActions:
        - Deny
      paramRef:
        parameterNotFoundAction: Allow
        selector:
          matchExpressions:
            - key: aci.attachmentmonitor/restricted
              operator: Exists
  - apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingAdmissionPolicyBinding
    metadata:
      name: vmm-lite-pods-default
      labels:
        app.kubernetes.io/name: vmm-lite
    spec:
      policyName: vmm-lite-pods
      validationActions:
        - Deny
      paramRef:
        namespace: default
        parameterNotFoundAction: Allow
        selector:
          matchExpressions:
            - key: aci.attachmentmonitor/restricted
              operator: Exists
keepAnnotations:
  helm.sh/resource-policy: keep
  argocd.argoproj.io/sync-options: Prune=false,Delete=false
  kustomize.toolkit.fluxcd.io/prune: disabled
networkPolicy:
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
    policyTypes:
      - Ingress
      - Egress
    ingress:
      - ports:
          - protocol: TCP
            port: 8091
    egress:
      - ports:
          - protocol: TCP
            port: 443
          - protocol: TCP
            port: 6443
      - ports:
          - protocol: UDP
            port: 53
          - protocol: TCP
            port: 53
          - protocol: UDP
            port: 5353
          - protocol: TCP
            port: 5353
monitoring:
  - apiVersion: monitoring.coreos.com/v1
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
  - apiVersion: monitoring.coreos.com/v1
    kind: PrometheusRule
    metadata:
      name: vmm-lite
      namespace: aci-containers-system
      labels:
        app.kubernetes.io/name: vmm-lite
    spec:
      groups:
        - name: vmm-lite
          rules:
            - alert: VmmLiteNoLeader
              expr: absent(vmm_lite_leading == 1)
              for: 5m
              labels:
                severity: warning
              annotations:
                summary: No replica of vmm-lite leads, so NADs do not follow the fabric.
                description: Check the pods, their logs and the Lease vmm-lite, and that Prometheus can reach them.
            - alert: VmmLiteNoWholeRead
              expr: time() - max by (namespace) (max_over_time(vmm_lite_last_whole_read_timestamp_seconds[15m])) > 600
              for: 1m
              labels:
                severity: warning
              annotations:
                summary: vmm-lite has not read the whole fabric for 10 minutes.
                description: NADs that depend on the failed reads are kept as they are. vmm-lite doctor names the cause.
            - alert: VmmLiteNotReady
              expr: max by (namespace) (vmm_lite_ready) == 0 and max by (namespace) (vmm_lite_leading) == 1
              for: 15m
              labels:
                severity: warning
              annotations:
                summary: The AaepMonitor has not been ready for 15 minutes.
                description: Its Ready condition names the cause; see kubectl describe aaepmonitor.
            - alert: VmmLiteRemovalsInGrace
              expr: max by (namespace) (vmm_lite_nads_in_grace) > 0
              for: 2m
              labels:
                severity: warning
              annotations:
                summary: "{{ $value }} NADs will be deleted when their grace period ends, unless they are in use."
                description: vmm-lite status shows why, and the time left. To keep them, fix the cause or pause the monitor.
            - alert: VmmLiteWorkloadsOnOldVlan
              expr: max by (namespace) (vmm_lite_problems{reason="WorkloadsOnOldVlan"}) > 0
              for: 15m
              labels:
                severity: warning
              annotations:
                summary: Pods of {{ $value }} NADs are still on their EPG's former VLAN.
                description: Restart or migrate the workloads that vmm-lite status flags.
            - alert: VmmLiteVlanReassigned
              expr: max by (namespace) (vmm_lite_problems{reason="VlanReassigned"}) > 0
              for: 1m
              labels:
                severity: critical
              annotations:
                summary: Workloads are on a VLAN that now belongs to another EPG.
                description: They sit in that EPG. Stop or move the workloads that the AaepMonitor's problems name, now.
            - alert: VmmLiteNadFenced
              expr: max by (namespace, nad_namespace, nad) (max_over_time(vmm_lite_nad_fenced[2m])) == 1
              for: 3m
              labels:
                severity: warning
              annotations:
                summary: NAD {{ $labels.nad_namespace }}/{{ $labels.nad }} is fenced, because its VLAN now belongs to another EPG.
                description: Its VMs cannot start or migrate, so their nodes cannot be drained. Attach its EPG again, or move them to another NAD.
            - alert: VmmLiteNadOutOfSyncInUse
              expr: max by (namespace, nad_namespace, nad) (max_over_time(vmm_lite_nad_out_of_sync_in_use[2m])) == 1
              for: 15m
              labels:
                severity: warning
              annotations:
                summary: NAD {{ $labels.nad_namespace }}/{{ $labels.nad }} is in use, and has been out of sync for 15 minutes.
                description: The fabric may no longer carry its traffic. vmm-lite status gives the reason and names its workloads.
            - alert: VmmLiteNetworkDependsOnNode
              expr: max by (namespace, reason) (max_over_time(vmm_lite_problems{reason=~"VlanAmbiguous|PartlyAttached"}[2m])) > 0
              for: 15m
              labels:
                severity: warning
              annotations:
                summary: "For {{ $value }} NADs, a VM's network may depend on its node: {{ $labels.reason }}."
                description: Give each EPG one VLAN of its own on every monitored AAEP, or tell vmm-lite which node is on which AAEP.
            - alert: VmmLiteFabricCheckFailed
              expr: max by (namespace, reason) (vmm_lite_problems{reason=~"DomainMissing|VlanNotInPool|EpgShutDown|BridgeDomainMissing|FabricFault"}) > 0
              for: 10m
              labels:
                severity: warning
              annotations:
                summary: "The fabric may not carry the traffic of {{ $value }} NADs: {{ $labels.reason }}."
                description: vmm-lite status names the EPGs and what to do. The network's administrator fixes it in APIC.
            - alert: VmmLiteApicCertificateExpiring
              expr: min by (namespace) (vmm_lite_apic_certificate_expiry_timestamp_seconds) - time() < 30 * 86400
              for: 15m
              labels:
                severity: warning
              annotations:
                summary: A certificate in apic_tls_cert expires within 30 days, or has expired.
                description: Trust its successor before APIC changes to it, then take the old one out of the file.
            - alert: VmmLitePaused
              expr: max by (namespace) (max_over_time(vmm_lite_paused[3m])) == 1
              for: 4h
              labels:
                severity: warning
              annotations:
                summary: The AaepMonitor has been paused for 4 hours, so NADs do not follow the fabric.
                description: Check vmm-lite plan, then remove the annotation aci.attachmentmonitor/paused.
dashboard:
  apiVersion: v1
  kind: ConfigMap
  metadata:
    name: vmm-lite-dashboard
    namespace: aci-containers-system
    labels:
      app.kubernetes.io/name: vmm-lite
      grafana_dashboard: "1"
  data:
    vmm-lite.json: |
      {
        "uid": "vmm-lite",
        "title": "vmm-lite",
        "tags": ["aci", "vmm-lite"],
        "schemaVersion": 39,
        "refresh": "1m",
        "time": { "from": "now-6h", "to": "now" },
        "templating": {
          "list": [{ "name": "datasource", "label": "Data source", "type": "datasource", "query": "prometheus" }]
        },
        "panels": [
          {
            "id": 1,
            "type": "stat",
            "title": "Leader",
            "datasource": { "type": "prometheus", "uid": "${datasource}" },
            "gridPos": { "x": 0, "y": 0, "w": 4, "h": 4 },
            "fieldConfig": {
              "defaults": {
                "unit": "none",
                "mappings": [{ "type": "value", "options": { "0": { "text": "No" }, "1": { "text": "Yes" } } }],
                "thresholds": {
                  "mode": "absolute",
                  "steps": [
                    { "color": "red", "value": null },
                    { "color": "green", "value": 1 }
                  ]
                }
              },
              "overrides": []
            },
            "targets": [{ "refId": "A", "expr": "max(vmm_lite_leading)", "instant": true }]
          },
          {
            "id": 2,
            "type": "stat",
            "title": "Ready",
            "datasource": { "type": "prometheus", "uid": "${datasource}" },
            "gridPos": { "x": 4, "y": 0, "w": 4, "h": 4 },
            "fieldConfig": {
              "defaults": {
                "unit": "none",
                "mappings": [{ "type": "value", "options": { "0": { "text": "No" }, "1": { "text": "Yes" } } }],
                "thresholds": {
                  "mode": "absolute",
                  "steps": [
                    { "color": "red", "value": null },
                    { "color": "green", "value": 1 }
                  ]
                }
              },
              "overrides": []
            },
            "targets": [{ "refId": "A", "expr": "max(vmm_lite_ready)", "instant": true }]
          },
          {
            "id": 3,
            "type": "stat",
            "title": "Subscribed",
            "datasource": { "type": "prometheus", "uid": "${datasource}" },
            "gridPos": { "x": 8, "y": 0, "w": 4, "h": 4 },
            "fieldConfig": {
              "defaults": {
                "unit": "none",
                "mappings": [{ "type": "value", "options": { "0": { "text": "No" }, "1": { "text": "Yes" } } }],
                "thresholds": {
                  "mode": "absolute",
                  "steps": [
                    { "color": "yellow", "value": null },
                    { "color": "green", "value": 1 }
                  ]
                }
              },
              "overrides": []
            },
            "targets": [{ "refId": "A", "expr": "max(vmm_lite_subscribed)", "instant": true }]
          },
          {
            "id": 4,
            "type": "stat",
            "title": "Paused",
            "datasource": { "type": "prometheus", "uid": "${datasource}" },
            "gridPos": { "x": 12, "y": 0, "w": 4, "h": 4 },
            "fieldConfig": {
              "defaults": {
                "unit": "none",
                "mappings": [{ "type": "value", "options": { "0": { "text": "No" }, "1": { "text": "Yes" } } }],
                "thresholds": {
                  "mode": "absolute",
                  "steps": [
                    { "color": "green", "value": null },
                    { "color": "yellow", "value": 1 }
                  ]
                }
              },
              "overrides": []
            },
            "targets": [{ "refId": "A", "expr": "max(vmm_lite_paused)", "instant": true }]
          },
          {
            "id": 5,
            "type": "stat",
            "title": "Since the last successful poll",
            "datasource": { "type": "prometheus", "uid": "${datasource}" },
            "gridPos": { "x": 16, "y": 0, "w": 4, "h": 4 },
            "fieldConfig": {
              "defaults": {
                "unit": "s",
                "noValue": "Never",
                "thresholds": {
                  "mode": "absolute",
                  "steps": [
                    { "color": "green", "value": null },
                    { "color": "red", "value": 600 }
                  ]
                }
              },
              "overrides": []
            },
            "targets": [
              { "refId": "A", "expr": "time() - max(vmm_lite_last_whole_read_timestamp_seconds > 0)", "instant": true }
            ]
          },
          {
            "id": 6,
            "type": "stat",
            "title": "NADs in their grace period",
            "datasource": { "type": "prometheus", "uid": "${datasource}" },
            "gridPos": { "x": 20, "y": 0, "w": 4, "h": 4 },
            "fieldConfig": {
              "defaults": {
                "unit": "none",
                "thresholds": {
                  "mode": "absolute",
                  "steps": [
                    { "color": "green", "value": null },
                    { "color": "orange", "value": 1 }
                  ]
                }
              },
              "overrides": []
            },
            "targets": [{ "refId": "A", "expr": "max(vmm_lite_nads_in_grace)", "instant": true }]
          },
          {
            "id": 7,
            "type": "timeseries",
            "title": "NADs",
            "datasource": { "type": "prometheus", "uid": "${datasource}" },
            "gridPos": { "x": 0, "y": 4, "w": 12, "h": 8 },
            "fieldConfig": { "defaults": { "unit": "none", "min": 0 }, "overrides": [] },
            "targets": [{ "refId": "A", "expr": "max by (state) (vmm_lite_nads)", "legendFormat": "{{state}}" }]
          },
          {
            "id": 8,
            "type": "timeseries",
            "title": "Problems",
            "datasource": { "type": "prometheus", "uid": "${datasource}" },
            "gridPos": { "x": 12, "y": 4, "w": 12, "h": 8 },
            "fieldConfig": { "defaults": { "unit": "none", "min": 0, "noValue": "None" }, "overrides": [] },
            "targets": [{ "refId": "A", "expr": "max by (reason) (vmm_lite_problems) > 0", "legendFormat": "{{reason}}" }]
          },
          {
            "id": 9,
            "type": "timeseries",
            "title": "Requests",
            "datasource": { "type": "prometheus", "uid": "${datasource}" },
            "gridPos": { "x": 0, "y": 12, "w": 8, "h": 8 },
            "fieldConfig": { "defaults": { "unit": "reqps", "min": 0 }, "overrides": [] },
            "targets": [
              { "refId": "A", "expr": "sum by (target) (rate(vmm_lite_requests_total[5m]))", "legendFormat": "{{target}}" },
              {
                "refId": "B",
                "expr": "sum by (target) (rate(vmm_lite_request_errors_total[5m]))",
                "legendFormat": "{{target}}, failed"
              }
            ]
          },
          {
            "id": 10,
            "type": "timeseries",
            "title": "Reconcile duration",
            "datasource": { "type": "prometheus", "uid": "${datasource}" },
            "gridPos": { "x": 8, "y": 12, "w": 8, "h": 8 },
            "fieldConfig": { "defaults": { "unit": "s", "min": 0 }, "overrides": [] },
            "targets": [
              {
                "refId": "A",
                "expr": "histogram_quantile(0.5, sum by (le) (rate(vmm_lite_pass_duration_seconds_bucket[5m])))",
                "legendFormat": "median"
              },
              {
                "refId": "B",
                "expr": "histogram_quantile(0.95, sum by (le) (rate(vmm_lite_pass_duration_seconds_bucket[5m])))",
                "legendFormat": "95th percentile"
              }
            ]
          },
          {
            "id": 11,
            "type": "timeseries",
            "title": "Memory",
            "datasource": { "type": "prometheus", "uid": "${datasource}" },
            "gridPos": { "x": 16, "y": 12, "w": 8, "h": 8 },
            "fieldConfig": { "defaults": { "unit": "bytes", "min": 0 }, "overrides": [] },
            "targets": [
              {
                "refId": "A",
                "expr": "process_resident_memory_bytes and on (job, instance) vmm_lite_leading",
                "legendFormat": "{{pod}}"
              }
            ]
          },
          {
            "id": 12,
            "type": "timeseries",
            "title": "NADs that fail the fabric's checks",
            "datasource": { "type": "prometheus", "uid": "${datasource}" },
            "gridPos": { "x": 0, "y": 20, "w": 12, "h": 8 },
            "fieldConfig": { "defaults": { "unit": "none", "min": 0 }, "overrides": [] },
            "targets": [
              {
                "refId": "A",
                "expr": "max by (reason) (vmm_lite_problems{reason=~\"DomainMissing|VlanNotInPool|EpgShutDown|BridgeDomainMissing|FabricFault\"})",
                "legendFormat": "{{reason}}"
              }
            ]
          },
          {
            "id": 13,
            "type": "timeseries",
            "title": "Queued writes",
            "datasource": { "type": "prometheus", "uid": "${datasource}" },
            "gridPos": { "x": 12, "y": 20, "w": 8, "h": 8 },
            "fieldConfig": { "defaults": { "unit": "none", "min": 0 }, "overrides": [] },
            "targets": [{ "refId": "A", "expr": "max(vmm_lite_queued_writes)", "legendFormat": "queued" }]
          },
          {
            "id": 14,
            "type": "stat",
            "title": "APIC certificate expires in",
            "datasource": { "type": "prometheus", "uid": "${datasource}" },
            "gridPos": { "x": 20, "y": 20, "w": 4, "h": 8 },
            "fieldConfig": {
              "defaults": {
                "unit": "s",
                "noValue": "No trust file",
                "thresholds": {
                  "mode": "absolute",
                  "steps": [
                    { "color": "red", "value": null },
                    { "color": "green", "value": 2592000 }
                  ]
                }
              },
              "overrides": []
            },
            "targets": [
              { "refId": "A", "expr": "min(vmm_lite_apic_certificate_expiry_timestamp_seconds) - time()", "instant": true }
            ]
          }
        ]
      }
