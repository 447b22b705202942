# Options of the bridge plugin for every NAD, in the file that vmm_lite_config.bridge_nad_config_file names.
mtu: 1500
# Drop frames whose source is not the VM's own MAC address.
macspoofchk: true
# Keep VLAN 1 away from the VMs.
preserveDefaultVlan: false
# A VM sets up its own interface. Pods need false, or ipam.
disableContainerInterface: true
# Also: hairpinMode, promiscMode, portIsolation, enabledad; and for pods, ipam with
# isGateway, isDefaultGateway, forceAddress, ipMasq and ipMasqBackend.
