{{- with .Values.monitor }}
apiVersion: aci.attachmentmonitor/v1
kind: AaepMonitor
metadata:
  name: aaepmonitor
  labels:
    app.kubernetes.io/name: vmm-lite
  # Deleting the monitor deletes every NAD that is not in use, so no uninstall or prune may delete it.
  annotations:
    {{- toYaml ($.Files.Get "objects.yaml" | fromYaml).keepAnnotations | nindent 4 }}
spec:
  {{- toYaml . | nindent 2 }}
{{- end }}
