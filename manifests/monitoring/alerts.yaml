apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: vmm-lite
  namespace: aci-containers-system
  labels:
    app.kubernetes.io/name: vmm-lite
spec:
  groups:
    # Every rule takes the replicas together, so that an alert stays the same one when the leader changes.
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
          # The range remembers the last read of a pod that has been replaced.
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
            summary: '{{ $value }} NADs will be deleted when their grace period ends, unless they are in use.'
            description: vmm-lite status shows why, and the time left. To keep them, fix the cause or pause the monitor.

        - alert: VmmLiteWorkloadsOnOldVlan
          expr: max by (namespace) (vmm_lite_problems{reason="WorkloadsOnOldVlan"}) > 0
          for: 15m
          labels:
            severity: warning
          annotations:
            summary: "Pods of {{ $value }} NADs are still on their EPG's former VLAN."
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
          # The range bridges a change of leader.
          expr: max by (namespace, nad_namespace, nad) (max_over_time(vmm_lite_nad_fenced[2m])) == 1
          for: 3m
          labels:
            severity: warning
          annotations:
            summary: NAD {{ $labels.nad_namespace }}/{{ $labels.nad }} is fenced, because its VLAN now belongs to another EPG.
            description: Its VMs cannot start or migrate, so their nodes cannot be drained. Attach its EPG again, or move them to another NAD.

        - alert: VmmLiteNadOutOfSyncInUse
          # The range bridges a change of leader.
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
          # Longer than the checks' schedule, so that a fault that was fixed immediately has cleared.
          for: 10m
          labels:
            severity: warning
          annotations:
            summary: 'The fabric may not carry the traffic of {{ $value }} NADs: {{ $labels.reason }}.'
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
          # The range bridges a change of leader, which would start the hours anew.
          expr: max by (namespace) (max_over_time(vmm_lite_paused[3m])) == 1
          for: 4h
          labels:
            severity: warning
          annotations:
            summary: The AaepMonitor has been paused for 4 hours, so NADs do not follow the fabric.
            description: Check vmm-lite plan, then remove the annotation aci.attachmentmonitor/paused.
