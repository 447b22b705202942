import { DEFAULT_DOMAIN } from '../../sandbox/apic/distinguished-names.ts';
import { toBindingDn, toEpgDn } from '../../sandbox/apic/fabric.ts';
import { ADMIN, type ApicSite } from '../../sandbox/apic/site.ts';
import { DB_EPG, SHOP_NAMESPACE } from './scenario.ts';

export interface SandboxInfo {
  site: ApicSite;
  kubectl: string;
  kubeconfig: string;
  inputFile: string;
  /** The command line that starts this program. */
  selfCommand: string[];
}

const quoteShellWord = (word: string): string =>
  /^[\w./:=@-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
const formatCommand = (...words: string[]): string => words.map(quoteShellWord).join(' ');

/** Returns POSIX shell commands that can be pasted unchanged. */
export function formatExampleCommands({ site, kubectl, kubeconfig, inputFile, selfCommand }: SandboxInfo): string {
  const cookieJar = site.workspace.path('cookies');
  const settings = { cacert: site.caFile, cookie: cookieJar, 'cookie-jar': cookieJar, noproxy: '*', 'write-out': '\n' };
  const curlrc = site.workspace.write(
    'curlrc',
    ['silent', 'show-error', 'globoff']
      .concat(Object.entries(settings).map(([key, value]) => `${key} = ${JSON.stringify(value)}`))
      .join('\n'),
  );
  const formatCurl = (path: string, ...args: string[]): string =>
    formatCommand('curl', '-K', curlrc, `https://${site.controllers[0]?.host}/api/${path}.json`, ...args);
  const formatPost = (path: string, cls: string, attributes: object, ...children: object[]): string =>
    formatCurl(path, '-d', JSON.stringify({ [cls]: { attributes, ...(children.length > 0 && { children }) } }));
  const cacheEpg = 'Prod/shop/cache';
  const annotation = { tagAnnotation: { attributes: { key: 'cno-namespace', value: SHOP_NAMESPACE } } };
  const domain = { fvRsDomAtt: { attributes: { tDn: DEFAULT_DOMAIN } } };

  return [
    '# Inspect the cluster',
    `export ${formatCommand(`KUBECONFIG=${kubeconfig}`, `VMM_LITE_CONFIG=${inputFile}`)}`,
    formatCommand(kubectl, 'get', 'net-attach-def', '--all-namespaces', '--show-labels'),
    formatCommand(kubectl, 'get', 'aaepmonitor', '--output', 'wide'),
    '',
    '# Log in to APIC (the session lasts 10 minutes); then create and annotate an EPG, and attach it on VLAN 300',
    formatPost('aaaLogin', 'aaaUser', { name: ADMIN, pwd: site.credentials.adminPassword }),
    formatPost(`mo/${toEpgDn(cacheEpg)}`, 'fvAEPg', {}, annotation, domain),
    formatPost(`mo/${toBindingDn('Rack2', cacheEpg)}`, 'infraRsFuncToEpg', { encap: 'vlan-300' }),
    '',
    `# Detach ${DB_EPG}`,
    formatCurl(`mo/${toBindingDn('Rack2', DB_EPG)}`, '-X', 'DELETE'),
    '',
    '# Query vmm-lite',
    formatCommand(...selfCommand, 'status'),
    formatCommand(...selfCommand, 'explain', cacheEpg),
    formatCommand(...selfCommand, 'nodes'),
    formatCommand(...selfCommand, 'inventory', '--all-namespaces'),
  ].join('\n');
}
