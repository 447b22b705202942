import assert from 'node:assert/strict';
import { deduplicateWorkloads } from '../../src/model/consumer-refs.ts';

const buildConsumer = (kind, name, namespace = 'shop') => ({ kind, namespace, name });

describe("a NAD's workloads", () => {
  it('merge a VM, its instance and both launcher pods of a migration', () => {
    const pods = ['x7k2p', 'b9wzq'].map((suffix) => buildConsumer('Pod', `virt-launcher-web-${suffix}`));
    const vm = buildConsumer('VirtualMachine', 'web');
    assert.deepEqual(deduplicateWorkloads([...pods, vm, buildConsumer('VirtualMachineInstance', 'web')]), [vm]);
  });

  it('merge an instance with a launcher pod whose name Kubernetes truncated', () => {
    const instance = buildConsumer('VirtualMachineInstance', 'a'.repeat(60));
    assert.deepEqual(deduplicateWorkloads([buildConsumer('Pod', `virt-launcher-${'a'.repeat(44)}x7k2p`), instance]), [
      instance,
    ]);
  });

  it('stay separate if they only have similar names', () => {
    const consumers = [
      buildConsumer('Pod', 'web'),
      buildConsumer('Pod', 'virt-launcher-web-2-x7k2p'),
      buildConsumer('Pod', 'virt-launcher-web-x7k2p', 'fin'),
      buildConsumer('VirtualMachine', 'web'),
      buildConsumer('VirtualMachineInstance', 'web', 'lab'),
      buildConsumer('Plan', 'web'),
    ];
    assert.deepEqual(deduplicateWorkloads(consumers), consumers);
  });
});
