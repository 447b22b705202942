# Install as: helm install vmm-lite . -n aci-containers-system --create-namespace -f VALUES

# Required: the image that you built and pushed, with a tag or a digest.
image:
# IfNotPresent, unless you set it.
imagePullPolicy:
imagePullSecrets: []

# The Secret that holds the APIC user's key as user.key; vmm-lite, unless you set it. The chart does not create it.
existingSecret:

# Required: the content of an input file, as `vmm-lite provision --sample` prints it.
config: {}
#  aci_config:
#    apic_hosts: [apic1.example.com]
#  vmm_lite_config:
#    aaep_monitoring_enabled: true
#    apic_username: vmm-lite
#    bridge_name: br-vm

# The content of the file that vmm_lite_config.bridge_nad_config_file would name.
bridgeOptions: {}

# The content of the file that aci_config.apic_tls_cert would name: CAs or pinned certificates, as PEM.
# Once it is set, an upgrade without it is rejected. To trust only public CAs again, set it to none.
apicCa: ''

# The AaepMonitor's spec. With none, the chart makes no monitor. Neither that nor an uninstall deletes one.
monitor: {}
#  aaeps: [OCP_AAEP]

# Two, or one without leader election, unless you set it.
replicas:
# Overrides the requests and limits of manifests/deployment.yaml.
resources: {}
nodeSelector: {}
tolerations: []
affinity: {}
# These replace the default, which spreads the replicas over nodes.
topologySpreadConstraints: []
priorityClassName: ''
podLabels: {}
podAnnotations: {}

monitoring:
  # A ServiceMonitor and the alerts. They need the Prometheus Operator's CRDs.
  enabled: false
  # Labels by which your Prometheus selects them.
  labels: {}
  # A ConfigMap for Grafana's dashboard sidecar.
  dashboard: false

networkPolicy:
  # Allows only the metrics port in, and DNS, APIC's ports, 443 and 6443 out.
  enabled: false
  # NetworkPolicy peers that may scrape. With none, anybody may.
  metricsFrom: []
  # Peers that cover APIC and the API server. With none, any address.
  egressTo: []
  # For an API server on another port.
  extraPorts: []
