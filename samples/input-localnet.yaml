# OVN-Kubernetes localnet NADs in place of bridge NADs. The other keys of input.yaml apply here too.
aci_config:
  apic_hosts:
    - apic1.example.com

vmm_lite_config:
  aaep_monitoring_enabled: true
  apic_username: vmm-lite
  network_type: localnet
  # The localnet's name in the nodes' OVN bridge mappings.
  physical_network_name: aci
