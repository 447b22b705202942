import type { Agent } from 'node:http';
import type { AgentOptions } from 'node:https';
import { HttpProxyAgent } from 'http-proxy-agent';
import { HttpsProxyAgent } from 'https-proxy-agent';
import { SocksProxyAgent } from 'socks-proxy-agent';

/** The TLS settings in `options` apply to the connection to an HTTPS proxy. */
export function createProxyAgent(proxy: URL, server: URL, options: AgentOptions & { signal: AbortSignal }): Agent {
  // As with kubectl, a SOCKS proxy resolves the server's name.
  const agent = proxy.protocol.startsWith('socks')
    ? new SocksProxyAgent(proxy.href.replace(/^socks5:/, 'socks5h:'), {
        ...options,
        socketOptions: { signal: options.signal },
      })
    : new (server.protocol === 'https:' ? HttpsProxyAgent : HttpProxyAgent)(proxy, options);
  agent.protocol = server.protocol;
  return agent;
}
