import { once } from 'node:events';
import { createServer, type Server, type ServerResponse } from 'node:http';
import { getErrorMessage, UsageError } from '../runtime/errors.ts';
import type { Metrics } from './metrics.ts';

export interface Probes {
  isHealthy(): boolean;
  isReady(): boolean;
}

function sendResponse(response: ServerResponse, status: number, body: string, contentType = 'text/plain'): void {
  response.writeHead(status, { 'Content-Type': contentType }).end(body);
}

export async function serveEndpoints(
  { host, port }: { host?: string; port: number },
  probes: Probes,
  { registry }: Metrics,
): Promise<Server> {
  const server = createServer((request, response) => {
    const sendProbeResult = (isPassing: boolean, failureMessage: string): void =>
      sendResponse(response, isPassing ? 200 : 503, isPassing ? 'ok\n' : `${failureMessage}\n`);
    switch (request.url?.split('?')[0]) {
      case '/healthz':
        return sendProbeResult(probes.isHealthy(), 'a reconcile is stuck');
      case '/readyz':
        return sendProbeResult(probes.isReady(), 'the cluster cannot be read');
      case '/metrics':
        return void registry.metrics().then(
          (body) => sendResponse(response, 200, body, registry.contentType),
          (error: unknown) => sendResponse(response, 500, getErrorMessage(error)),
        );
      default:
        return sendResponse(response, 404, 'Try /healthz, /readyz or /metrics.\n');
    }
  });
  try {
    await once(server.listen(port, host), 'listening');
    return server;
  } catch (cause) {
    throw new UsageError(
      `Cannot listen on ${host === undefined ? 'port ' : `${host}:`}${port}: ${getErrorMessage(cause)}. Set daemon.listen to another address, or to off.`,
      { cause },
    );
  }
}
