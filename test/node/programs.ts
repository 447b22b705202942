import { dirname } from 'node:path';
import { findProgram } from '../../src/sandbox/programs/find.ts';
import { findExecutable } from '../../src/sandbox/programs/search.ts';
import { installKernel, PLUGINS } from '../wire/programs.ts';

export const PAUSE_IMAGE = 'localhost/pause:1';
export const IMAGE = 'localhost/vmm-lite:first';
/** The same image with a second tag. */
export const NEXT_IMAGE = 'localhost/vmm-lite:second';

/** Finds or installs every program that the node and its control plane require. */
export async function installNodePrograms() {
  const resolveProgram = (name) => findProgram(name, { onProgress: console.error });
  for (const name of ['etcd', 'kube-apiserver', 'kubectl', 'helm']) await resolveProgram(name);
  const root = await installKernel();
  const directories = ['bin', 'sbin', 'usr/bin', 'usr/sbin'].map((directory) => `${root}/${directory}`);
  const kubelet = await resolveProgram('kubelet');
  return {
    root,
    linux: findExecutable('linux.uml', directories)!,
    busybox: findExecutable('busybox', directories)!,
    cni: await PLUGINS.old(),
    controllerManager: await resolveProgram('kube-controller-manager'),
    scheduler: await resolveProgram('kube-scheduler'),
    path: [kubelet, await resolveProgram('containerd'), await resolveProgram('runc')].map((program) =>
      dirname(program),
    ),
  };
}

export type NodePrograms = Awaited<ReturnType<typeof installNodePrograms>>;
