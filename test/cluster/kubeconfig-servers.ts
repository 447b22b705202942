// Gateways, proxies and an OIDC issuer for the kubeconfig tests. They forward to loopback, whatever host is requested.
import { KeyObject, webcrypto } from 'node:crypto';
import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import net from 'node:net';
import { pipeline } from 'node:stream';
import { text } from 'node:stream/consumers';
import { loadX509 } from '../../src/runtime/x509.ts';
import { listenOnLoopback, LOOPBACK } from '../../src/sandbox/loopback.ts';

/** Creates a certificate signed by `issuer`, or a self-signed one. With `names`, it is a server certificate. */
export async function issueCertificate(name: string, issuer?, names: { type: 'ip' | 'dns'; value: string }[] = []) {
  const x509 = await loadX509();
  const algorithm = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };
  const keys = await webcrypto.subtle.generateKey(algorithm, true, ['sign', 'verify']);
  const cert = await x509.X509CertificateGenerator.create({
    subject: `CN=${name}`,
    issuer: `CN=${issuer?.name ?? name}`,
    notBefore: new Date(Date.now() - 3_600_000),
    publicKey: keys.publicKey,
    signingKey: (issuer?.keys ?? keys).privateKey,
    signingAlgorithm: algorithm,
    extensions: [
      names.length ? new x509.SubjectAlternativeNameExtension(names) : new x509.BasicConstraintsExtension(true),
    ],
  });
  const key = KeyObject.from(keys.privateKey).export({ type: 'pkcs8', format: 'pem' }).toString();
  return { name, keys, key, cert: `${cert.toString('pem')}\n` };
}

export class TestServers {
  /** The target of each tunnel or request that a proxy received. */
  readonly proxiedTargets: string[] = [];
  /** The number of connections that the gateways have accepted. */
  connectionCount = 0;
  readonly #servers = [];
  readonly #sockets = new Set<net.Socket>();
  readonly access: { server: string; ca: string; token: string };

  constructor(access: { server: string; ca: string; token: string }) {
    this.access = access;
  }

  close() {
    for (const server of this.#servers) server.close();
    for (const socket of this.#sockets) socket.destroy();
  }

  async start(server: net.Server) {
    this.#servers.push(server.on('connection', (socket) => this.#sockets.add(socket.on('error', () => {}))));
    return `${LOOPBACK}:${await listenOnLoopback(server)}`;
  }

  /**
   * Starts an authenticating gateway to the API server under `prefix`. The username is the client certificate's CN,
   * otherwise the Authorization header, otherwise `nobody`. A header that contains "revoked" gets HTTP 401.
   */
  startGateway(tls?, prefix = '') {
    const handleRequest = (request, response) => {
      const { authorization = 'nobody' } = request.headers;
      if (!request.url.startsWith(prefix)) return response.writeHead(404).end();
      if (authorization.includes('revoked')) return response.writeHead(401).end();
      const headers = {
        'content-type': request.headers['content-type'] ?? 'application/json',
        authorization: `Bearer ${this.access.token}`,
        'impersonate-user': request.socket.getPeerCertificate?.().subject?.CN ?? authorization,
      };
      const url = this.access.server + request.url.slice(prefix.length);
      forwardRequest(request, response, https.request(url, { method: request.method, headers, ca: this.access.ca }));
    };
    const server = tls
      ? https.createServer(
          { key: tls.key, cert: tls.cert, requestCert: true, rejectUnauthorized: false },
          handleRequest,
        )
      : http.createServer(handleRequest);
    return this.start(server.on('connection', () => this.connectionCount++));
  }

  startHttpProxy({ tls, login }: { tls?; login?: string } = {}) {
    const server = tls ? https.createServer({ key: tls.key, cert: tls.cert }) : http.createServer();
    server.on('request', (request, response) => {
      const { host, port, pathname: path } = new URL(request.url);
      this.proxiedTargets.push(host);
      forwardRequest(
        request,
        response,
        http.request({ host: LOOPBACK, port, path, method: request.method, headers: request.headers }),
      );
    });
    server.on('connect', ({ url, headers }, client) => {
      if (login && headers['proxy-authorization'] !== `Basic ${btoa(login)}`)
        return client.end('HTTP/1.1 407 Proxy Authentication Required\r\nContent-Length: 0\r\n\r\n');
      this.#openTunnel(client, url, 'HTTP/1.1 200 OK\r\n\r\n');
    });
    return this.start(server);
  }

  startSocksProxy() {
    const handleClient = async (client) => {
      await once(client, 'data');
      client.write(Buffer.from([5, 0]));
      const [request] = await once(client, 'data');
      const host = request[3] === 3 ? request.subarray(5, -2).toString() : request.subarray(4, -2).join('.');
      const successResponse = Buffer.from([5, 0, 0, 1, 0, 0, 0, 0, 0, 0]);
      this.#openTunnel(client, `${host}:${request.readUInt16BE(request.length - 2)}`, successResponse);
    };
    return this.start(net.createServer(handleClient));
  }

  /** Starts an OIDC issuer that accepts each refresh token once, beginning with `refresh-0`. */
  async startOidcIssuer({ key, cert }, idToken: string) {
    let refreshCount = 0;
    const server = https.createServer({ key, cert }, async (request, response) => {
      const sendJson = (status, body) =>
        response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
      if (request.method === 'GET') return sendJson(200, { token_endpoint: `${url}/token` });
      const isAuthenticated = request.headers.authorization === `Basic ${btoa('client:secret')}`;
      if (
        !isAuthenticated ||
        new URLSearchParams(await text(request)).get('refresh_token') !== `refresh-${refreshCount}`
      )
        return sendJson(400, { error: 'invalid_grant' });
      sendJson(200, { access_token: 'unused', id_token: idToken, refresh_token: `refresh-${++refreshCount}` });
    });
    const url = `https://${await this.start(server)}`;
    return url;
  }

  #openTunnel(client, target: string, successResponse) {
    this.proxiedTargets.push(target);
    client.write(successResponse);
    pipeline(client, net.connect(Number(target.split(':').at(-1)), LOOPBACK), client, () => {});
  }
}

function forwardRequest(request, response, upstream) {
  upstream.on('response', (upstreamResponse) => {
    const { connection, ...headers } = upstreamResponse.headers;
    upstreamResponse.pipe(response.writeHead(upstreamResponse.statusCode, headers));
  });
  request.pipe(upstream.on('error', () => response.destroy()));
}
