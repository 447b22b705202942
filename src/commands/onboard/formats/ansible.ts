import { Document, Scalar, visit } from 'yaml';
import { escapeUnprintableLines } from '../../../runtime/text.ts';
import { type WaveChange, hasBindingOrDomain, splitAnnotationItems, parseEpgNameOrEmpty } from '../change.ts';

/**
 * The playbook may run weeks after it was generated, so it reads APIC at run time. It appends its namespaces to the
 * current annotation values, and its undo preserves what other waves have added since.
 */
const READ_TASKS = `
  tasks:
    - name: Read the bindings
      cisco.aci.aci_rest:
        method: get
        path: /api/class/infraRsFuncToEpg.json
      register: found_bindings
      check_mode: false
    - name: Read the annotations
      cisco.aci.aci_rest:
        method: get
        path: /api/class/tagAnnotation.json?query-target-filter=wcard(tagAnnotation.key,"-namespace")
      register: found_annotations
      check_mode: false
    - name: Store the current bindings and annotations
      ansible.builtin.set_fact:
        bindings_now: "{{ found_bindings.imdata | map(attribute='infraRsFuncToEpg.attributes') }}"
        annotations_now: "{{ dict(parents | zip(annotations | map(attribute='value'))) }}"
        other_clusters_epgs: "{{ other_annotations | map(attribute='dn') | map('regex_replace', '/annotationKey-.*', '') }}"
      vars:
        all_annotations: "{{ found_annotations.imdata | map(attribute='tagAnnotation.attributes') | selectattr('key', 'search', '-namespace$') }}"
        annotations: "{{ all_annotations | selectattr('key', 'eq', annotation_key) }}"
        other_annotations: "{{ all_annotations | rejectattr('key', 'eq', annotation_key) }}"
        parents: "{{ annotations | map(attribute='dn') | map('regex_replace', '/annotationKey-.*', '') }}"`;

/** Ansible evaluates these for each loop item, which is an EPG or a binding. */
const LOOP_VARIABLES = String.raw`
    items_now: '{{ annotations_now.get(item.dn, "") | regex_findall("[^\s,;]+") }}'
    items_missing: '{{ item.adds | reject("in", items_now | map("lower") | list) }}'
    items_left: '{{ items_now | reject("match", "(?i)(" ~ item.adds | join("|") ~ ")$") }}'
    is_shared: '{{ item.dn in other_clusters_epgs or items_left | map("lower") | reject("in", item.had) | length > 0 }}'
    has_new_aaep: >-
      {{ bindings_now | selectattr('tDn', 'eq', item.dn) | map(attribute='dn')
      | map('regex_replace', '^uni/infra/attentp-([^/]+)/.*', '\1') | reject('in', item.aaeps) | length > 0 }}
    encaps_now: >-
      {{ bindings_now | selectattr('tDn', 'eq', item.dn)
      | selectattr('dn', 'contains', '/attentp-' ~ item.aaep ~ '/') | map(attribute='encap') }}`;

const EPG_PARAMETERS = `
        tenant: '{{ item.tenant }}'
        ap: '{{ item.ap }}'
        epg: '{{ item.epg }}'`;

const formatLoop = (list: string): string => `
      loop: '{{ ${list} }}'
      loop_control:
        label: '{{ item.dn }}'`;

const formatDomainTask = (name: string, state: string, condition: string): string => `
    - name: ${name}
      cisco.aci.aci_epg_to_domain:${EPG_PARAMETERS}
        domain: '{{ physical_domain }}'
        domain_type: phys
        state: ${state}
      when: ${condition}${formatLoop('epgs')}`;

const formatBindingTask = (name: string, state: string, condition: string): string => `
    - name: ${name}
      cisco.aci.aci_aep_to_epg:${EPG_PARAMETERS}
        aep: '{{ item.aaep }}'
        encap: '{{ item.vlan }}'
        interface_mode: regular
        state: ${state}
      when: ${condition}${formatLoop('bindings')}`;

const formatAnnotationTask = (name: string, items: string, state: string, condition: string): string => `
    - name: ${name}
      cisco.aci.aci_tag:
        dn: '{{ item.dn }}'
        tag_type: annotation
        tag_key: '{{ annotation_key }}'
        tag_value: '{{ (${items}) | join(",") }}'
        state: ${state}
      when: ${condition}${formatLoop('epgs')}`;

const APPLY_TASKS = [
  `
    - name: Read the EPGs
      cisco.aci.aci_rest:
        method: get
        path: /api/class/fvAEPg.json?rsp-prop-include=naming-only
      register: found_epgs
      check_mode: false
    - name: Stop if one of the EPGs has been deleted
      ansible.builtin.assert:
        that: epgs | map(attribute='dn') | difference(found_epgs.imdata | map(attribute='fvAEPg.attributes.dn')) | length == 0
        fail_msg: An EPG has been deleted since this wave was printed. Print it again.
        quiet: true
    - name: Stop if another EPG uses one of the VLANs, or one of the EPGs has been bound with a different VLAN
      ansible.builtin.assert:
        that:
          - bindings_now | selectattr('encap', 'eq', 'vlan-' ~ item.vlan) | rejectattr('tDn', 'eq', item.dn) | length == 0
          - encaps_now | reject('eq', 'vlan-' ~ item.vlan) | length == 0
        fail_msg: The fabric has changed since this wave was printed. Print it again.
        quiet: true${formatLoop('bindings')}`,
  formatDomainTask('Add the physical domain', 'present', 'item.joins_domain'),
  formatBindingTask('Bind the EPGs to the AAEPs', 'present', 'encaps_now | length == 0'),
  formatAnnotationTask(
    'Add the namespaces to the annotations',
    'items_now + items_missing',
    'present',
    'items_missing | length > 0',
  ),
];

const UNPUBLISH_TASK = formatAnnotationTask(
  'Remove the namespaces from the annotations',
  'items_left',
  `'{{ "present" if items_left else "absent" }}'`,
  'items_left != items_now',
);

const UNBIND_TASKS = [
  formatBindingTask(
    'Remove the bindings, unless another wave or cluster depends on them',
    'absent',
    'not is_shared and "vlan-" ~ item.vlan in encaps_now',
  ),
  formatDomainTask(
    'Remove the physical domain, unless another wave or cluster depends on it',
    'absent',
    'item.joins_domain and not is_shared and not has_new_aaep',
  ),
];

/** Ansible evaluates `{{ }}` and `{% %}` in any string that is not tagged `!unsafe`. */
function formatVariables(data: object): string {
  const document = new Document(data, { version: '1.1', aliasDuplicateObjects: false });
  visit(document, {
    Scalar(_, node) {
      if (typeof node.value !== 'string' || /^[\w./:-]*$/.test(node.value)) return;
      Object.assign(node, { tag: '!unsafe', type: Scalar.QUOTE_DOUBLE });
    },
    Map(key, node) {
      node.flow = typeof key === 'number';
    },
  });
  return escapeUnprintableLines(document.toString({ lineWidth: 0, doubleQuotedAsJSON: true, directives: false }))
    .trimEnd()
    .replace(/^/gm, '    ');
}

/** A playbook for the collection cisco.aci that applies `change`, or reverts it if `isUndo` is set. */
export function formatPlaybook(change: WaveChange, isUndo: boolean): string {
  const items = change.epgs.map(({ epg: dn, namespaces, annotation, joinsDomain, bindings, existingAaeps }) => {
    const { tenant, app, epg } = parseEpgNameOrEmpty(dn);
    const common = {
      dn,
      tenant,
      ap: app,
      epg,
      adds: namespaces,
      had: splitAnnotationItems(annotation.before?.toLowerCase()),
    };
    return {
      epg: {
        ...common,
        joins_domain: joinsDomain,
        aaeps: [...new Set([...existingAaeps, ...bindings.map(({ aaep }) => aaep)])],
      },
      bindings: bindings.map((binding) => ({ ...common, ...binding })),
    };
  });
  const data = {
    annotation_key: change.annotationKey,
    physical_domain: change.domain.name,
    epgs: items.map(({ epg }) => epg),
    bindings: items.flatMap(({ bindings }) => bindings),
  };
  const undoTasks = [UNPUBLISH_TASK, ...(change.epgs.some(hasBindingOrDomain) ? UNBIND_TASKS : [])];
  return `# For the collection cisco.aci. It reads the credentials from its own variables, such as ACI_HOST, ACI_USERNAME and ACI_PASSWORD.
# In each item, "adds" lists the namespaces of this wave, and "had" those that the EPG has without it.
# "aaeps" lists all AAEPs that the EPG is bound to after this wave.
- name: ${isUndo ? 'Undo a wave' : 'Onboard a wave'} of vmm-lite
  hosts: localhost
  connection: local
  gather_facts: false
  vars:
${formatVariables(data)}${LOOP_VARIABLES}${READ_TASKS}${(isUndo ? undoTasks : APPLY_TASKS).join('')}
`;
}
