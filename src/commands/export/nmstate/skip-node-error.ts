/** Skips a node, with the reason as complete sentences. A wrong policy can disconnect a node, so any ambiguity throws this. */
export class SkipNodeError extends Error {}

export const PORTS_REMEDIATION = 'Choose the ports with --ports.';
export const LLDP_REMEDIATION =
  'Set lldp.enabled: true on the ports in a NodeNetworkConfigurationPolicy, and wait a minute.';
