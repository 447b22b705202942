# Keeps new pods off fenced NADs, and off the wrong nodes of contested ones. It needs Kubernetes 1.30 or OpenShift 4.17.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: vmm-lite-pods
  labels:
    app.kubernetes.io/name: vmm-lite
spec:
  # With Fail, a missing NAD CRD would deny every pod.
  failurePolicy: Ignore
  paramKind:
    apiVersion: k8s.cni.cncf.io/v1
    kind: NetworkAttachmentDefinition
  # The defaults are spelt out, or every kubectl apply would report a change.
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
    resourceRules:
      - apiGroups: ['']
        apiVersions: [v1]
        resources: [pods]
        operations: [CREATE]
        scope: Namespaced
  variables:
    # The policy runs once for each restricted NAD, so it parses only the annotations that can contain this NAD's name.
    - name: selections
      expression: >-
        ['k8s.v1.cni.cncf.io/networks', 'v1.multus-cni.io/default-network']
        .map(key, object.metadata.?annotations[?key].orValue(''))
        .filter(text, text.contains(params.metadata.name) || text.contains(r'\u00'))
    # Each reference is a pair of a namespace, which may be empty, and a name. This form is [namespace/]name[@interface].
    - name: listReferences
      expression: >-
        variables.selections.filter(text, !text.matches('[[{"]')).join(',').split(',')
        .map(item, item.split('@')[0].split('/').map(part, part.trim()))
        .map(parts, parts.size() == 1 ? ['', parts[0]] : parts)
    # CEL has no JSON parser. First decode the \u escapes of the characters that a key or a name can contain.
    - name: decodedJson
      expression: >-
        variables.selections.filter(text, text.matches('[[{"]')).join(',')
        .findAll(r'\\u00[2-7][[:xdigit:]]|\\.|[^\\]+')
        .map(token, !token.startsWith(r'\u00') ? token :
        ['_____________-._', '0123456789______', '_ABCDEFGHIJKLMNO', 'PQRSTUVWXYZ_____', '_abcdefghijklmno', 'pqrstuvwxyz_____']
        [int(token.charAt(4)) - 2].charAt('0123456789abcdef'.indexOf(token.charAt(5).lowerAscii())))
        .join()
    # Then drop whitespace, and replace each string that contains a delimiter, so that every brace is structural.
    - name: normalizedJson
      expression: >-
        variables.decodedJson.findAll(r'"([^"\\]|\\.)*"|[{}:,]')
        .map(token, token.matches(r'^".*[{}:\\]') ? '"_"' : token).join()
    # Matches an object with up to 6 levels of nesting.
    - name: objectPattern
      expression: >-
        r'\{([^{}]|\{([^{}]|\{([^{}]|\{([^{}]|\{([^{}]|\{[^{}]*\})*\})*\})*\})*\})*\}'
    # As in Multus, keys match in any case, the last duplicate wins, and the keys of nested objects do not count.
    - name: jsonReferences
      expression: >-
        variables.normalizedJson.findAll(variables.objectPattern)
        .map(item, item.substring(1).findAll('"[^",]*":"[^"]*"|' + variables.objectPattern))
        .map(members, ['(?i)^"namespace"', '(?i)^"name"']
        .map(key, [''] + members.filter(member, member.matches(key)).map(member, member.split('"')[3]))
        .map(values, values[values.size() - 1]))
    - name: isReferenced
      expression: >-
        variables.selections.size() > 0 && (variables.listReferences + variables.jsonReferences).exists(reference,
        reference[1] == params.metadata.name &&
        (reference[0] == '' ? request.namespace : reference[0]) == params.metadata.namespace)
    - name: nadKey
      expression: params.metadata.namespace + '/' + params.metadata.name
    - name: resource
      expression: params.metadata.?annotations[?'k8s.v1.cni.cncf.io/resourceName'].orValue('')
    - name: isFenced
      expression: >-
        variables.resource == 'aci.attachmentmonitor/fenced' ||
        params.?spec.?config.orValue('').matches(r'"bridge"\s*:\s*"fenced by vmm-lite: ')
  validations:
    - expression: '!variables.isReferenced || !variables.isFenced'
      reason: Forbidden
      messageExpression: >-
        'NAD ' + variables.nadKey + ' is fenced by vmm-lite: its VLAN belongs to another EPG. Use another NAD, ' +
        'or have its EPG bound with a free VLAN. For details, run: vmm-lite explain ' + variables.nadKey
    # The API server has already copied each limit to the requests.
    - expression: >-
        !variables.isReferenced || variables.isFenced || variables.resource == '' ||
        (object.spec.containers + object.spec.?initContainers.orValue([]))
        .exists(container, container.?resources.?requests[?variables.resource].orValue('0') != '0')
      reason: Forbidden
      messageExpression: >-
        'The VLAN of NAD ' + variables.nadKey + ' belongs to another EPG on some nodes. Add "' + variables.resource +
        ': 1" to the resources.limits of a container. For a VM, install the network-resources-injector.'
---
# The restricted NADs of the pod's namespace.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: vmm-lite-pods
  labels:
    app.kubernetes.io/name: vmm-lite
spec:
  policyName: vmm-lite-pods
  validationActions: [Deny]
  paramRef:
    parameterNotFoundAction: Allow
    selector:
      matchExpressions:
        - { key: aci.attachmentmonitor/restricted, operator: Exists }
---
# Those of default, which a pod of any namespace may use.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: vmm-lite-pods-default
  labels:
    app.kubernetes.io/name: vmm-lite
spec:
  policyName: vmm-lite-pods
  validationActions: [Deny]
  paramRef:
    namespace: default
    parameterNotFoundAction: Allow
    selector:
      matchExpressions:
        - { key: aci.attachmentmonitor/restricted, operator: Exists }
