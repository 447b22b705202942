{{- /* The kustomize base, fitted to the values as `vmm-lite provision` fits it to an input file. */}}
{{- if eq (toString .Values.enabled) "false" }}
  {{- fail "enabled is false, which takes effect only in a parent chart whose dependency has the condition vmm-lite.enabled" }}
{{- end }}
{{- $daemon := (.Values.config).daemon | default dict }}
{{- $leftOut := list }}
{{- if not (include "vmm-lite.port" .) }}
  {{- $leftOut = append $leftOut "Service" }}
{{- end }}
{{- if eq (toString $daemon.deletion_guard) "false" }}
  {{- $leftOut = concat $leftOut (list "ValidatingAdmissionPolicy" "ValidatingAdmissionPolicyBinding") }}
{{- end }}

{{- range (.Files.Get "objects.yaml" | fromYaml).base }}
  {{- if eq .kind "ConfigMap" }}
    {{- $_ := set . "data" (include "vmm-lite.files" $ | fromJson) }}
  {{- else if eq .kind "Deployment" }}
    {{- include "vmm-lite.fitDeployment" (list $ .) }}
  {{- else if and (eq .kind "ClusterRole") (has "ValidatingAdmissionPolicy" $leftOut) }}
    {{- /* Without admission policies, nothing would limit this permission to vmm-lite's own entries on a node. */}}
    {{- $rules := list }}
    {{- range .rules }}{{ if not (has "nodes/status" .resources) }}{{ $rules = append $rules . }}{{ end }}{{ end }}
    {{- $_ := set . "rules" $rules }}
  {{- else if and (eq .kind "Role") $daemon.host_network }}
    {{- /* OpenShift admits such a pod only under this constraint. Elsewhere the rule grants nothing. */}}
    {{- $rule := dict "apiGroups" (list "security.openshift.io") "resources" (list "securitycontextconstraints") "resourceNames" (list "hostnetwork-v2") "verbs" (list "use") }}
    {{- $_ := set . "rules" (append .rules $rule) }}
  {{- end }}
  {{- if not (has .kind $leftOut) }}
---
{{ toYaml . }}
  {{- end }}
{{- end }}
