import type { IncomingMessage } from 'node:http';
import { KubeApi } from '../cluster/access/api.ts';
import type { ClusterAccess } from '../cluster/access/kubeconfig.ts';
import type { KubeRequest } from '../cluster/access/transport.ts';

/** Reads the kubeconfig only when the cluster is first needed, so that a command can work without one. */
export class LazyCluster extends KubeApi {
  #openedApi: KubeApi | undefined;
  readonly access: ClusterAccess;

  constructor(access: ClusterAccess) {
    super(undefined, {});
    this.access = access;
  }

  get #api(): KubeApi {
    return (this.#openedApi ??= new KubeApi(this.access, process.env));
  }

  override get contextNamespace(): string {
    return this.#api.contextNamespace;
  }

  override async sendRequest<T>(request: KubeRequest, consume: (response: IncomingMessage) => Promise<T>): Promise<T> {
    return this.#api.sendRequest(request, consume);
  }

  override close(): void {
    this.#openedApi?.close();
  }
}
