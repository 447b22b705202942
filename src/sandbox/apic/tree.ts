import { EventEmitter } from 'node:events';
import { splitDn } from '../../model/dn.ts';
import type { SimulatedMo } from './mit/mo.ts';
import type { SimulatedAttributes } from './mit/response.ts';

export interface TreeChange {
  mo: SimulatedMo;
  status: 'created' | 'modified' | 'deleted';
  changed: SimulatedAttributes;
  before?: SimulatedMo;
}

export const listChildrenByClass = (mo: SimulatedMo, cls: string): SimulatedMo[] =>
  [...mo.children].filter((child) => child.cls === cls);

const COMMON_ATTRIBUTES = {
  annotation: '',
  childAction: '',
  lcOwn: 'local',
  status: '',
  uid: '15374',
  userdom: ':all:',
};

/** APIC's management information tree, in memory. */
export class Tree extends EventEmitter<{ change: [TreeChange] }> {
  /** The DNs of subtrees that are not visible to queries. APIC silently omits objects that a user may not read. */
  hidden: string[] = [];
  /** Classes that are not visible to queries, like `tagAnnotation` for a role without the `ops` privilege. */
  hiddenClasses: string[] = [];
  readonly #objects = new Map<string, SimulatedMo>();
  readonly #byClass = new Map<string, Set<SimulatedMo>>();
  #lastModifiedAt = 0;
  #serial = 0;

  get(dn: string): SimulatedMo | undefined {
    return this.#objects.get(dn);
  }

  listByClass(cls: string): SimulatedMo[] {
    return [...(this.#byClass.get(cls) ?? [])];
  }

  isHidden({ cls, dn }: SimulatedMo): boolean {
    return this.hiddenClasses.includes(cls) || this.hidden.some((root) => dn === root || dn.startsWith(`${root}/`));
  }

  /** Returns a snapshot that later changes do not affect. */
  copy(): Tree {
    const copy = new Tree();
    Object.assign(copy, { hidden: [...this.hidden], hiddenClasses: [...this.hiddenClasses] });
    for (const { cls, dn, attrs, pwd, serial } of this.#objects.values()) {
      Object.assign(copy.#create(cls, dn), { attrs, pwd, serial });
    }
    return copy;
  }

  /** Creates an object, or merges attributes into it. */
  put(cls: string, dn: string, { pwd, ...attrs }: SimulatedAttributes = {}): void {
    const existing = this.get(dn);
    const mo = existing ?? this.#create(cls, dn);
    if (pwd !== undefined) mo.pwd = pwd;
    const changed = Object.fromEntries(Object.entries(attrs).filter(([key, value]) => mo.attrs[key] !== value));
    if (existing && Object.keys(changed).length === 0) return;
    // Every change gets a distinct timestamp, so that the oldest binding is unambiguous.
    this.#lastModifiedAt = Math.max(Date.now(), this.#lastModifiedAt + 1);
    changed.modTs ??= new Date(this.#lastModifiedAt).toISOString().replace('Z', '+00:00');
    const before = existing && { ...mo };
    mo.attrs = { ...mo.attrs, ...changed };
    this.emit(
      'change',
      before ? { mo, status: 'modified', changed, before } : { mo, status: 'created', changed: mo.attrs },
    );
  }

  remove(dn: string): void {
    const mo = this.get(dn);
    if (!mo) return;
    for (const child of [...mo.children]) this.remove(child.dn);
    this.#objects.delete(dn);
    this.#byClass.get(mo.cls)?.delete(mo);
    mo.parent?.children.delete(mo);
    this.emit('change', { mo, status: 'deleted', changed: {} });
  }

  #create(cls: string, dn: string): SimulatedMo {
    const { parent, rn } = splitDn(dn);
    const mo: SimulatedMo = {
      cls,
      dn,
      rn,
      serial: ++this.#serial,
      parent: this.get(parent),
      children: new Set(),
      attrs: { ...COMMON_ATTRIBUTES, dn },
    };
    this.#objects.set(dn, mo);
    this.#byClass.getOrInsertComputed(cls, () => new Set()).add(mo);
    mo.parent?.children.add(mo);
    return mo;
  }
}
