import type { IncomingMessage } from 'node:http';
import type { V1Status } from '@kubernetes/client-node';
import type { KubeApi, KubeObject } from '../access/api.ts';
import { KubeError } from '../access/error.ts';
import { formatMetadataAcceptHeader } from '../access/paginator.ts';

export interface WatchEvent<Raw> {
  type: 'ADDED' | 'MODIFIED' | 'DELETED' | 'BOOKMARK';
  object: Raw;
}

export interface WatchOptions {
  resourceVersion: string;
  query?: Record<string, string>;
  metadataOnly?: boolean | undefined;
  /** The server-side timeout. The client aborts a watch that exceeds it by `TIMEOUT_MARGIN_MS`. */
  seconds: number;
  signal: AbortSignal;
}

const TIMEOUT_MARGIN_MS = 5000;

/** Sends one watch request, and resolves when the server closes it. */
export function watchResource<Raw extends KubeObject>(
  api: KubeApi,
  path: string,
  { resourceVersion, query: selectors, metadataOnly, seconds, signal }: WatchOptions,
  onEvent: (event: WatchEvent<Raw>) => void,
): Promise<void> {
  const query = {
    ...selectors,
    watch: 'true',
    resourceVersion,
    allowWatchBookmarks: 'true',
    timeoutSeconds: String(seconds),
  };
  const accept = metadataOnly ? formatMetadataAcceptHeader('PartialObjectMetadata') : undefined;
  const timeoutMs = seconds * 1000 + TIMEOUT_MARGIN_MS;
  return api.sendRequest({ method: 'GET', path, query, accept, timeoutMs, signal }, (response) =>
    readLines(response, (line) => {
      const event = JSON.parse(line) as WatchEvent<Raw> | { type: 'ERROR'; object: V1Status };
      if (event.type === 'ERROR')
        throw new KubeError(`watch ${path}: ${event.object.message}`, { status: event.object.code });
      onEvent(event);
    }),
  );
}

async function readLines(response: IncomingMessage, onLine: (line: string) => void): Promise<void> {
  let partialLine = '';
  for await (const chunk of response.setEncoding('utf8')) {
    // Split only the new chunk; otherwise a 1 MiB line would be copied once per chunk.
    const lines = (chunk as string).split('\n');
    lines[0] = partialLine + lines[0];
    partialLine = lines.pop() ?? '';
    for (const line of lines) if (line) onLine(line);
  }
}
