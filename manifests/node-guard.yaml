# The permission to patch nodes/status reaches a node's conditions, addresses, labels and every resource. This policy leaves
# the daemon only its own resources and annotation. It needs Kubernetes 1.30 or OpenShift 4.17.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: vmm-lite-nodes
  labels:
    app.kubernetes.io/name: vmm-lite
spec:
  failurePolicy: Fail
  # The defaults are spelt out, or every kubectl apply would report a change.
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
    resourceRules:
      - apiGroups: ['']
        apiVersions: [v1]
        resources: [nodes, nodes/status]
        operations: [UPDATE]
        scope: Cluster
  matchConditions:
    - name: the-daemon
      expression: request.userInfo.username == 'system:serviceaccount:aci-containers-system:vmm-lite'
  variables:
    # Each part of the node before and after the write, with the keys in it that may differ. Comparing whole parts
    # also covers fields that a later Kubernetes adds.
    - name: parts
      expression: >-
        [[dyn(oldObject), dyn(object), dyn(['metadata', 'status'])],
        [dyn(oldObject.metadata), dyn(object.metadata), dyn(['annotations', 'managedFields'])],
        [dyn(oldObject.metadata.?annotations.orValue({})), dyn(object.metadata.?annotations.orValue({})),
        dyn(['aci.attachmentmonitor/aaep'])],
        [dyn(oldObject.status), dyn(object.status), dyn(['capacity', 'allocatable'])]]
    - name: resources
      expression: >-
        ['capacity', 'allocatable'].map(field,
        [dyn(oldObject.status)[?field].orValue({}), dyn(object.status)[?field].orValue({})])
  validations:
    - expression: >-
        variables.parts.all(part, [part[0], part[1]].all(side, side.all(key,
        key in part[2] || (key in part[0] && key in part[1] && part[0][key] == part[1][key]))))
      reason: Forbidden
      message: vmm-lite may change nothing on a node but its own resources and the annotation aci.attachmentmonitor/aaep.
    # Fenced NADs ask for aci.attachmentmonitor/fenced, so no node may ever have it.
    - expression: >-
        variables.resources.all(pair, pair.all(side, side.all(key,
        (key.startsWith('aci.attachmentmonitor/') && key != 'aci.attachmentmonitor/fenced') ||
        (key in pair[0] && key in pair[1] && pair[0][key] == pair[1][key]))))
      reason: Forbidden
      message: vmm-lite may change only its own resources on a node, whose names start with aci.attachmentmonitor/.
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: vmm-lite-nodes
  labels:
    app.kubernetes.io/name: vmm-lite
spec:
  policyName: vmm-lite-nodes
  validationActions: [Deny]
