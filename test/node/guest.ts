import { mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { connect } from 'node:net';
import { text } from 'node:stream/consumers';
import type { Child } from '../../src/sandbox/child.ts';
import { Workspace } from '../../src/sandbox/workspace.ts';
import { HOST, NODE, PODS, TAP } from './network.ts';
import { IMAGE, NEXT_IMAGE, type NodePrograms, PAUSE_IMAGE } from './programs.ts';

export const NODE_NAME = 'worker-1';
const SHELL_PORT = 2222;

const KUBELET = {
  apiVersion: 'kubelet.config.k8s.io/v1beta1',
  kind: 'KubeletConfiguration',
  containerRuntimeEndpoint: 'unix:///run/containerd/containerd.sock',
  cgroupsPerQOS: false,
  enforceNodeAllocatable: [],
  enableServer: false,
  failSwapOn: false,
  makeIPTablesUtilChains: false,
  resolvConf: '',
  // The node's disk is a tmpfs in its small memory, so it always appears nearly full.
  evictionHard: { 'memory.available': '1Mi' },
  imageGCHighThresholdPercent: 100,
};

const POD_NETWORK = {
  cniVersion: '0.4.0',
  name: 'pods',
  plugins: [{ type: 'bridge', isDefaultGateway: true, ipam: { type: 'host-local', subnet: PODS } }],
};

const renderContainerdConfig = (cni: string, dir: string) => `
  version = 2
  [plugins."io.containerd.grpc.v1.cri"]
    sandbox_image = "${PAUSE_IMAGE}"
    containerd.snapshotter = "native"
    cni.bin_dir = "${cni}"
    cni.conf_dir = "${dir}/cni"`;

/** A Kubernetes node in user-mode Linux, with a real kubelet, containerd and runc. It mounts the host's files read-only. */
export class Guest {
  readonly #workspace = new Workspace();
  readonly #kernel: Child;

  constructor({ root, linux, busybox, cni, path }: NodePrograms, images: string, kubeconfig: string) {
    const workspace = this.#workspace;
    const { dir } = workspace;
    for (const subdirectory of ['cni', 'log']) mkdirSync(workspace.path(subdirectory));
    workspace.write('cni/pods.conflist', JSON.stringify(POD_NETWORK));
    const init = `
      set -ex
      export PATH='${path.join(':')}':/usr/bin:/bin
      '${busybox}' mount -t proc proc /proc
      mount -t sysfs sysfs /sys; mount -t cgroup2 cgroup2 /sys/fs/cgroup
      mount -t tmpfs tmpfs /run; mount -t tmpfs -o size=90% tmpfs /var/lib
      mount -t hostfs -o '${dir}/log' hostfs /var/log
      mount --make-rshared /
      # The kubelet fails if it cannot read the CPU frequency.
      (cat /proc/cpuinfo; echo 'cpu MHz : 2000.000') > /run/cpuinfo; mount --bind /run/cpuinfo /proc/cpuinfo
      cd '${root}'/usr/lib/uml/modules/*
      for module in bridge veth; do
        for file in $(grep "^[^:]*/$module.ko:" modules.dep | tr -d : | xargs -n 1 | tac); do
          [ -e /sys/module/$(basename $file .ko | tr - _) ] || insmod $file
        done
      done
      hostname ${NODE_NAME}
      ip link set lo up; ip address add ${NODE}/24 dev vec0; ip link set vec0 up; ip route add default via ${HOST}
      export HOME=/run TMPDIR=/run
      containerd --config '${workspace.write('containerd.toml', renderContainerdConfig(cni, dir))}' > /var/log/containerd 2>&1 &
      for file in '${images}'/*.tar; do ctr --connect-timeout 2m -n k8s.io images import --snapshotter native $file; done
      ctr -n k8s.io images tag ${IMAGE} ${NEXT_IMAGE}
      nc -ll -p ${SHELL_PORT} -e '${busybox}' sh &
      kubelet --config '${workspace.write('kubelet.json', JSON.stringify(KUBELET))}' --node-ip ${NODE} \\
        --kubeconfig '${workspace.write('kubeconfig', kubeconfig)}' > /var/log/kubelet 2>&1`;
    const args = ['mem=3G', 'rootfstype=hostfs', 'ro', 'con=null', 'con0=null,fd:1', `uml_dir=${dir}`];
    const command = [`init=${busybox}`, '--', 'sh', workspace.write('init.sh', init)];
    this.#kernel = workspace.spawn(linux, [...args, `vec0:transport=tap,ifname=${TAP}`, ...command], {
      env: { HOME: dir, TMPDIR: dir },
    });
  }

  assertRunning() {
    if (this.#kernel.exit !== undefined) throw new Error('The guest kernel has exited.');
  }

  /** Runs `script` on the node and returns its output. */
  async run(script: string) {
    const socket = connect(SHELL_PORT, NODE);
    socket.write(`exec 2>&1\n${script}\nexit\n`);
    return (await text(socket)).trim();
  }

  /** Returns the last lines of the kernel, containerd, kubelet and container logs. */
  readLogTails() {
    const logDirectory = this.#workspace.path('log');
    const files = readdirSync(logDirectory, { recursive: true, encoding: 'utf8' });
    const tails = files
      .filter((file) => /^(containerd|kubelet|pods\/.*\.log)$/.test(file))
      .map(
        (file) => `--- ${file}\n${readFileSync(`${logDirectory}/${file}`, 'utf8').split('\n').slice(-20).join('\n')}`,
      );
    return [`--- kernel\n${this.#kernel.getLogTail(25)}`, ...tails].join('\n');
  }

  stop() {
    return this.#workspace.close();
  }
}
