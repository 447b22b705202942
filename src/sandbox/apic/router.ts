import * as z from 'zod';
import { splitDn } from '../../model/dn.ts';
import type { SimulatedMo } from './mit/mo.ts';
import { MitQuery, type QueryRoot } from './mit/query.ts';
import { type MitResponse, buildMitResponse, RequestRejectedError } from './mit/response.ts';
import { applyPost, normalizeAnnotationDn } from './post.ts';
import type { SimulatedResponse } from './response.ts';
import type { SimulatedSession, SessionStore } from './sessions.ts';
import type { Tree } from './tree.ts';
import { getPrivileges, authenticateBySignature, authenticateByPassword } from './users.ts';

export interface SimulatedRequest {
  method: string;
  /** The path and query, as sent. */
  url: string;
  cookie: string;
  body: string;
}

/** The controller state that request handling requires. */
export interface Backend {
  fabric: Tree;
  sessions: SessionStore;
  resultLimit: number;
  isPartitioned: boolean;
  refuseLogins: boolean;
  fault?: (url: string, response: MitResponse) => SimulatedResponse | 'hang' | undefined;
}

const LoginRequest = z.object({ aaaUser: z.object({ attributes: z.object({ name: z.string(), pwd: z.string() }) }) });

const parseCookies = (header: string): Map<string, string> =>
  new Map([...header.matchAll(/([^\s=;]+)=([^;]*)/g)].map(([, name = '', value = '']) => [name, value]));

/** Implements APIC's REST API. Throws `RequestRejectedError`, or the parse error of a malformed URL or body. */
export function routeRequest(backend: Backend, request: SimulatedRequest): SimulatedResponse | 'hang' {
  const { fabric, sessions } = backend;
  const { pathname, searchParams: params } = new URL(request.url, 'https://apic');
  const path = decodeURIComponent(pathname);
  if (path === '/api/aaaLogin.json') return handleLogin(backend, request);

  const cookies = parseCookies(request.cookie);
  const signer = authenticateBySignature(
    fabric,
    cookies,
    request.method + decodeURIComponent(request.url) + request.body,
  );
  const session = sessions.find(cookies.get(signer ? 'APIC-WebSocket-Session' : 'APIC-cookie'));
  const isSessionValid =
    session && session.expiresAt > Date.now() && fabric.get(session.user.dn)?.serial === session.user.serial;
  if (path === '/api/aaaRefresh.json' && session && (isSessionValid || session.endsAt <= Date.now())) {
    return sessions.refresh(session);
  }
  const user = signer ?? (isSessionValid ? session.user : undefined);
  if (!user) throw new RequestRejectedError('Token was invalid (Error: Token timeout)', 403);

  if (path === '/api/webtokenSession.json') return sessions.open(user, 'webtokenSession');
  if (path === '/api/aaaLogout.json') Object.assign(session ?? {}, { expiresAt: 0 });
  else if (path === '/api/subscriptionRefresh.json') sessions.renew(params.get('id') ?? '');
  else if (request.method === 'GET') return handleRead(backend, request, user, session);
  else if (backend.isPartitioned) throw new RequestRejectedError('The cluster has no majority, and is read-only', 503);
  else handleWrite(fabric, request, parseQueryRoot(path), user);
  return { body: buildMitResponse() };
}

function handleLogin({ fabric, sessions, refuseLogins }: Backend, request: SimulatedRequest): SimulatedResponse {
  const { name = '', pwd = '' } = LoginRequest.safeParse(JSON.parse(request.body)).data?.aaaUser.attributes ?? {};
  const user = authenticateByPassword(fabric, name, pwd);
  if (!user || refuseLogins)
    throw new RequestRejectedError('Username or password is incorrect - FAILED local authentication', 401);
  return sessions.open(user, 'aaaLogin');
}

function parseQueryRoot(path: string): QueryRoot {
  const [, kind, target = ''] = /^\/api\/(?:node\/)?(mo|class)(?:\/(.*))?\.json$/s.exec(path) ?? [];
  if (!kind) throw new RequestRejectedError(`Request failed, unresolved path ${path}`);
  const { parent, rn } = splitDn(target);
  return kind === 'mo' ? { dn: normalizeAnnotationDn(target) } : { cls: rn, dn: parent };
}

function handleRead(
  backend: Backend,
  { url }: SimulatedRequest,
  user: SimulatedMo,
  session?: SimulatedSession,
): SimulatedResponse | 'hang' {
  const { fabric, sessions } = backend;
  const { pathname, searchParams: params } = new URL(url, 'https://apic');
  const mayRead = getPrivileges(user) !== 'none';
  const query = new MitQuery(
    fabric,
    parseQueryRoot(decodeURIComponent(pathname)),
    params,
    (mo) => mayRead && !fabric.isHidden(mo),
  );
  const response = query.run(backend.resultLimit);
  const injectedResponse = backend.fault?.(decodeURIComponent(url), response);
  if (injectedResponse) return injectedResponse;
  if (params.get('subscription') === 'yes') response.subscriptionId = sessions.subscribe(query, session);
  return { body: response };
}

function handleWrite(fabric: Tree, { method, body }: SimulatedRequest, root: QueryRoot, user: SimulatedMo): void {
  if (getPrivileges(user) !== 'write')
    throw new RequestRejectedError(`user ${user.attrs.name} does not have write access`, 401);
  if (root.cls !== undefined) throw new RequestRejectedError('A class cannot be written');
  if (method === 'POST') applyPost(fabric, root.dn, JSON.parse(body));
  else if (method === 'DELETE') fabric.remove(root.dn);
  else throw new RequestRejectedError(`Unsupported method ${method}`, 405);
}
