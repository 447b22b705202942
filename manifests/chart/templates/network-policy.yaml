{{- if (.Values.networkPolicy).enabled }}
{{- $values := .Values.networkPolicy }}
{{- $policy := (.Files.Get "objects.yaml" | fromYaml).networkPolicy }}
{{- $servers := first $policy.spec.egress }}

{{- $ports := $values.extraPorts | default list }}
{{- range regexSplit "[,;]" (join "," ((.Values.config).aci_config).apic_hosts) -1 }}
  {{- /* A bare IPv6 address ends in what looks like a port. */}}
  {{- $withPort := "^(?i:https://)?(?:\\[.+\\]|[^:]+):(\\d+)/?$" }}
  {{- if regexMatch $withPort (trim .) }}{{ $ports = append $ports (regexReplaceAll $withPort (trim .) "${1}") }}{{ end }}
{{- end }}
{{- range $ports }}
  {{- $_ := set $servers "ports" (append $servers.ports (dict "protocol" "TCP" "port" (float64 .)) | uniq) }}
{{- end }}
{{- with $values.egressTo }}{{ $_ := set $servers "to" . }}{{ end }}
{{- with $values.metricsFrom }}{{ $_ := set (first $policy.spec.ingress) "from" . }}{{ end }}
{{- with include "vmm-lite.port" . }}
  {{- $_ := set (first (first $policy.spec.ingress).ports) "port" (atoi .) }}
{{- else }}
  {{- $_ := unset $policy.spec "ingress" }}
{{- end }}
{{ toYaml $policy }}
{{- end }}
