{{/* The input file for the pod. It takes only our own keys, since acc-provision's may hold passwords. */}}
{{- define "vmm-lite.input" -}}
{{- $config := deepCopy (.Values.config | default dict) }}
{{- $aci := $config.aci_config | default dict }}
{{- $vmm := $config.vmm_lite_config | default dict }}
{{- $daemon := omit ($config.daemon | default dict) "image" "host_network" }}

{{- $_ := required "config.aci_config.apic_hosts is required: the APIC controllers" $aci.apic_hosts }}
{{- $_ := required "config.vmm_lite_config.apic_username is required: the APIC user that reads the fabric" $vmm.apic_username }}
{{- $_ := required "config.vmm_lite_config.aaep_monitoring_enabled must be true" ($vmm.aaep_monitoring_enabled | default nil) }}
{{- $network := eq ($vmm.network_type | default "") "localnet" | ternary "physical_network_name" "bridge_name" }}
{{- $_ := required (printf "config.vmm_lite_config.%s is required" $network) (get $vmm $network) }}

{{- $login := merge (dict "keyfile" "user.key") (pick ($aci.sync_login | default dict) "certname") }}
{{- $ownAci := dict "apic_hosts" $aci.apic_hosts "sync_login" $login }}
{{- if include "vmm-lite.apicCa" . }}
  {{- $_ := set $ownAci "apic_tls_cert" "apic-ca.pem" }}
{{- else if $aci.apic_tls_cert }}
  {{- fail (printf "A chart cannot read %s. Give its content with --set-file apicCa=FILE" $aci.apic_tls_cert) }}
{{- end }}
{{- if .Values.bridgeOptions }}
  {{- $_ := set $vmm "bridge_nad_config_file" "bridge-options.yaml" }}
{{- else if $vmm.bridge_nad_config_file }}
  {{- fail (printf "A chart cannot read %s. Put its content under bridgeOptions, or remove bridge_nad_config_file" $vmm.bridge_nad_config_file) }}
{{- end }}
{{- $_ := set $daemon "existing_secret" (include "vmm-lite.secret" .) }}
{{- $logging := pick ($config.logging | default dict) "controller_log_level" }}
{{- toYaml (dict "aci_config" $ownAci "vmm_lite_config" $vmm "logging" $logging "daemon" $daemon) }}
{{ end }}

{{/* The ConfigMap's data. Of apicCa it takes the certificates, and no key that shares their file. */}}
{{- define "vmm-lite.files" -}}
{{- $files := dict "config.yaml" (include "vmm-lite.input" .) }}
{{- with .Values.bridgeOptions }}
  {{- $_ := set $files "bridge-options.yaml" (toYaml .) }}
{{- end }}
{{- with include "vmm-lite.apicCa" . }}
  {{- $blocks := regexFindAll "-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----" (replace "\r" "" .) -1 }}
  {{- if not $blocks }}{{ fail "apicCa holds a certificate that is cut short" }}{{ end }}
  {{- $_ := set $files "apic-ca.pem" (printf "%s\n" (join "\n" $blocks)) }}
{{- end }}
{{- toJson $files }}
{{- end }}

{{/* The certificates to trust, or nothing. An upgrade that forgets them would disconnect the daemon from APIC. */}}
{{- define "vmm-lite.apicCa" -}}
{{- if .Values.apicCa }}
  {{- if ne .Values.apicCa "none" }}{{ .Values.apicCa }}{{ end }}
{{- else if ne (toString ((.Values.config).daemon).insecure_skip_tls_verify) "true" }}
  {{- $installed := lookup "v1" "ConfigMap" "aci-containers-system" "vmm-lite" }}
  {{- if hasKey ($installed.data | default dict) "apic-ca.pem" }}
    {{- fail "The installation trusts APIC by certificates that these values lack. Add --set-file apicCa=FILE; or, to trust only public CAs from now on, --set apicCa=none" }}
  {{- end }}
{{- end }}
{{- end }}

{{- define "vmm-lite.secret" -}}
{{ .Values.existingSecret | default ((.Values.config).daemon).existing_secret | default "vmm-lite" }}
{{- end }}

{{/* The port of daemon.listen, or nothing if it is off. */}}
{{- define "vmm-lite.port" -}}
{{- $given := ((.Values.config).daemon).listen }}
{{- $listen := kindIs "invalid" $given | ternary "8091" (toString $given) }}
{{- if not (regexMatch "^(?i)(false|no|n|off|0)$" $listen) }}
  {{- $port := regexReplaceAll "^(0\\.0\\.0\\.0|\\[::\\])?:" $listen "" | atoi }}
  {{- if or (lt $port 1024) (gt $port 65535) }}
    {{- fail "config.daemon.listen must be off, or a port from 1024 with no host but 0.0.0.0 or [::], for the probes to reach it" }}
  {{- end }}
  {{- $port }}
{{- end }}
{{- end }}
