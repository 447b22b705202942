import assert from 'node:assert/strict';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { KubeApi } from '../../src/cluster/access/api.ts';
import { readText } from '../../src/cluster/access/transport.ts';
import { waitUntil } from '../../src/sandbox/wait.ts';
import { scenario } from '../support/scenario.ts';

// Node retains a reference to the first request on a socket.
describe('a connection to the API server', () => {
  scenario('does not retain the caller that opened it, which may since have lost the lease', async (fixture) => {
    setFlagsFromString('--expose-gc');
    const collectGarbage = runInNewContext('gc');
    const api = new KubeApi({}, { KUBECONFIG: fixture.kubeconfig });
    fixture.addCleanup(() => api.close());
    const sendRequest = async () => {
      const { signal } = new AbortController();
      assert.match(await api.sendRequest({ method: 'GET', path: '/version', signal }, readText), /gitVersion/);
      return new WeakRef(signal);
    };
    const signal = await sendRequest();
    // The timeout is shorter than the connection's idle timeout.
    await waitUntil(() => (collectGarbage(), !signal.deref()), "the caller's signal to be collected", { seconds: 5 });
  });
});
