apiVersion: v1
kind: ServiceAccount
metadata:
  name: vmm-lite
  namespace: aci-containers-system
  labels:
    app.kubernetes.io/name: vmm-lite
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: vmm-lite
  labels:
    app.kubernetes.io/name: vmm-lite
rules:
  - apiGroups: [k8s.cni.cncf.io]
    resources: [network-attachment-definitions]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [aci.attachmentmonitor]
    resources: [aaepmonitors]
    verbs: [get, list, watch]
  - apiGroups: [aci.attachmentmonitor]
    resources: [aaepmonitors/status]
    verbs: [patch]
  # To tell a deleted monitor from an uninstalled CRD.
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames: [aaepmonitors.aci.attachmentmonitor]
    verbs: [get]
  - apiGroups: ['']
    resources: [namespaces]
    verbs: [list, watch]
  - apiGroups: ['']
    resources: [events]
    verbs: [create]
  # To find a NAD's workloads before it is deleted. The watch catches up on what a slow list missed.
  - apiGroups: ['']
    resources: [pods]
    verbs: [get, list, watch]
  - apiGroups: [kubevirt.io]
    resources: [virtualmachines, virtualmachineinstances, virtualmachineinstancereplicasets]
    verbs: [get, list, watch]
  - apiGroups: [pool.kubevirt.io]
    resources: [virtualmachinepools]
    verbs: [get, list, watch]
  - apiGroups: [apps]
    resources: [deployments, statefulsets, daemonsets]
    verbs: [get, list, watch]
  - apiGroups: [batch]
    resources: [cronjobs, jobs]
    verbs: [get, list, watch]
  - apiGroups: [forklift.konveyor.io]
    resources: [plans, networkmaps]
    verbs: [get, list, watch]
  # To learn each node's AAEP, and keep VMs on the nodes that have their network.
  - apiGroups: ['']
    resources: [nodes]
    verbs: [get, list, watch]
  - apiGroups: [nmstate.io]
    resources: [nodenetworkstates]
    verbs: [get, list, watch]
  # The admission policy vmm-lite-nodes limits this to vmm-lite's own resources and annotation.
  - apiGroups: ['']
    resources: [nodes/status]
    verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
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
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: vmm-lite
  namespace: aci-containers-system
  labels:
    app.kubernetes.io/name: vmm-lite
rules:
  # Kubernetes cannot limit create to one name.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [vmm-lite]
    verbs: [get, update]
  # To see whether Cisco's controller is still managing NADs.
  - apiGroups: [apps]
    resources: [deployments]
    resourceNames: [aci-containers-controller]
    verbs: [get]
  - apiGroups: ['']
    resources: [configmaps]
    resourceNames: [aci-containers-config]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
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
