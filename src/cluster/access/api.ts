import type { KubernetesObject, VersionInfo } from '@kubernetes/client-node';
import { buildApiPath, type ResourceRef } from '../../catalog/entry.ts';
import { parseJsonObject } from '../../model/json.ts';
import type { ObjectMetadata } from '../../model/kubernetes.ts';
import { hasStatus } from './error.ts';
import { readList } from './list-parser.ts';
import { type PaginationOptions, type PageRequest, ListPaginator } from './paginator.ts';
import { KubeTransport, readText } from './transport.ts';

/** The fields that vmm-lite reads from every Kubernetes object. */
export interface KubeObject extends Pick<KubernetesObject, 'kind'> {
  metadata: ObjectMetadata<'uid' | 'resourceVersion' | 'creationTimestamp'>;
}

export const getObjectKey = ({ metadata: { namespace, name } }: KubeObject): string =>
  namespace ? `${namespace}/${name}` : name;

export interface ListOptions<T = KubeObject> extends PaginationOptions<T> {
  /** Called with the list's resourceVersion when the first page arrives. */
  onVersion?: (version: string) => void;
}

/** Read access to a cluster. The API server's client and a snapshot implement it. Failed reads throw a `KubeError`. */
export interface ClusterReader {
  /** The namespace of a command that is run without -n. */
  readonly contextNamespace: string;
  /** Returns `undefined` if the object or its kind does not exist. */
  find<T = KubeObject>(ref: ResourceRef, signal?: AbortSignal): Promise<T | undefined>;
  /** Calls `visit` for every object, and returns the list's resourceVersion. */
  list<T = KubeObject>(ref: ResourceRef, visit: (item: T) => void, options?: ListOptions<T>): Promise<string>;
  /** Returns the Kubernetes version, such as `v1.34.1`. */
  readVersion(): Promise<string>;
}

const toPath = (target: ResourceRef | string): string => (typeof target === 'string' ? target : buildApiPath(target));

/** JSON client for the Kubernetes API server. */
export class KubeApi extends KubeTransport implements ClusterReader {
  send<T = KubeObject>(request: PageRequest): Promise<T> {
    return this.sendRequest(request, async (response) => {
      const { projectItem, onSize } = request;
      const body = projectItem
        ? await readList(response, projectItem, onSize)
        : parseJsonObject(await readText(response, onSize));
      if (!body) throw new Error('response body is not a JSON object');
      return body as T;
    });
  }

  async find<T = KubeObject>(
    target: ResourceRef | string,
    signal?: AbortSignal,
    timeoutMs?: number,
  ): Promise<T | undefined> {
    try {
      return await this.send<T>({ method: 'GET', path: toPath(target), signal, timeoutMs });
    } catch (error) {
      if (hasStatus(error, 404)) return undefined;
      throw error;
    }
  }

  async readVersion(): Promise<string> {
    return (await this.send<Pick<VersionInfo, 'gitVersion'>>({ method: 'GET', path: '/version' })).gitVersion;
  }

  /** Keeps one page in memory at a time. */
  async list<T = KubeObject>(
    target: ResourceRef | string,
    visit: (item: T) => void,
    options: ListOptions<T> = {},
  ): Promise<string> {
    const pages = new ListPaginator<T>((request) => this.send(request), toPath(target), options);
    for (let token: string | undefined; ;) {
      const { items, metadata } = await pages.read(token);
      if (!token) options.onVersion?.(metadata.resourceVersion);
      items.forEach((item) => visit(item));
      token = metadata.continue;
      if (!token) return metadata.resourceVersion;
    }
  }
}
