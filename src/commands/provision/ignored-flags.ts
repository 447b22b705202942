import { type Command, Option } from 'commander';

const ONLY_MANIFESTS = 'the manifests are the only output';
const CISCO_CNI = "it concerns Cisco's CNI";

/** The acc-provision flags that have no effect, each with the reason. They are accepted so that existing scripts keep working. */
const IGNORED_FLAGS = {
  '--debug': 'every step is reported anyway',
  '--upgrade': 'the same manifests install and upgrade',
  '-z, --output_tar <file>': ONLY_MANIFESTS,
  '-r, --aci_operator_cr <file>': ONLY_MANIFESTS,
  '-s, --dpu <file>': ONLY_MANIFESTS,
  '--test-data-out <file>': ONLY_MANIFESTS,
  '-t, --version-token <token>': 'a checksum of the configuration rolls the pods',
  '--apic-proxy <address>': 'APIC is reached directly',
  '--disable-multus <value>': CISCO_CNI,
  '--operator-mode <value>': CISCO_CNI,
  '--skip-kafka-certs': CISCO_CNI,
  '--skip-app-profile-check': 'no tenant is ever deleted',
};

export function withIgnoredFlags(command: Command): Command {
  for (const [flags, reason] of Object.entries(IGNORED_FLAGS)) {
    const option = new Option(flags).hideHelp();
    command.addOption(option).on(`option:${option.name()}`, () => {
      console.error(`Ignoring acc-provision's ${[option.short, option.long].filter(Boolean).join(', ')}: ${reason}.`);
    });
  }
  return command;
}
