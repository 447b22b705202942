# The input of `vmm-lite provision` and `vmm-lite run`. Paths are relative to this file.
# Commented keys are optional. They show the default, where there is one.
aci_config:
  apic_hosts:
    - apic1.example.com
    - apic2.example.com
    - apic3.example.com
  # CAs, or the controllers' own certificates. Without it, provision offers to pin what they present.
  # apic_tls_cert: apic-ca.pem
  # sync_login:
  #   keyfile: user-vmm-lite.key
  #   certfile: user-vmm-lite.crt
  #   certname: vmm-lite.crt

vmm_lite_config:
  aaep_monitoring_enabled: true
  # The APIC user that reads the fabric. `provision -a` creates it.
  apic_username: vmm-lite
  # The Linux bridge on the nodes.
  bridge_name: br-vm
  # EPGs are annotated <cno_identifier>-namespace. Give each cluster on a fabric its own.
  # cno_identifier: cno
  # This VLAN never gets a NAD.
  # kubeapi_vlan: 4001
  # bridge_nad_config_file: bridge-options.yaml
  # Schedule VMs only on nodes that have the bridge.
  # bridge_resource: false
  # Move existing NADs from this bridge to bridge_name.
  # replaces_bridge: br-old

logging:
  # controller_log_level: info

daemon:
  # The image that you built and pushed; or pass --image.
  # image: registry.example.com/vmm-lite:TAG
  # poll_schedule: '*/30 * * * * *'
  # subscribe: true
  # deletion_grace: 20m
  # removal_delay: 5s
  # With manual, an orphaned NAD is only marked, until `vmm-lite prune` approves its deletion.
  # deletion: auto
  # The checks of the fabric's domains, pools and faults; or off.
  # check_schedule: '0 */5 * * * *'
  # apic_timeout: 30s
  # insecure_skip_tls_verify: false
  # leader_election: true
  # A port on every address of IPv4 and IPv6, or host:port, or off.
  # listen: 8091
  # host_network: false
  # deletion_guard: true
  # A Secret that holds user.key. It keeps the key out of the rendered manifests.
  # existing_secret: aci-user-cert
