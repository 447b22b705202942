import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { connect, createServer, type Server, type Socket } from 'node:net';
import { pipeline } from 'node:stream';
import * as tls from 'node:tls';
import { LOOPBACK } from '../../src/sandbox/loopback.ts';
import type { SandboxKeyPair } from '../../src/sandbox/pki.ts';

export const TAP = 'tap0';
/** The host's address on the link to the node. */
export const HOST = '192.0.2.1';
export const NODE = '192.0.2.2';
export const PODS = '10.244.0.0/24';
/** The cluster IP of the Service `kubernetes`, through which pods reach the API server. */
export const KUBERNETES = '10.96.0.1';

/** Creates the link to the node. Fails if the network namespace has any interface other than loopback. */
export function createLink(busybox: string) {
  const interfaces = readFileSync('/proc/self/net/dev', 'utf8').match(/\S+(?=:)/g);
  assert.deepEqual(interfaces, ['lo'], 'This test requires its own network namespace. Run: npm run test:node');
  for (const command of [
    'ip link set lo up',
    `tunctl -t ${TAP}`,
    `ip address add ${HOST}/24 dev ${TAP}`,
    `ip address add ${KUBERNETES}/32 dev ${TAP}`,
    `ip link set ${TAP} up`,
    `ip route add ${PODS} via ${NODE}`,
  ])
    execFileSync(busybox, command.split(' '));
}

function connectSockets(client: Socket, upstream: Socket) {
  pipeline(client, upstream, client, () => {});
}

/** Exposes the loopback `port` to the node and its pods. */
export const forwardPort = (port: number): Server =>
  createServer((socket) => connectSockets(socket, connect(port, LOOPBACK))).listen(port, HOST);

/** Replaces kube-proxy for the Service `kubernetes`, with a new certificate: the API server's is valid only for loopback. */
export const serveKubernetes = (identity: SandboxKeyPair, port: number, ca: string): Server =>
  tls
    .createServer(identity, (socket) => connectSockets(socket, tls.connect(port, LOOPBACK, { ca })))
    .listen(443, KUBERNETES);
