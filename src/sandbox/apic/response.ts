import { type MitResponse, buildMitResponse } from './mit/response.ts';

export { buildMitResponse };

export interface SimulatedResponse {
  status?: number;
  headers?: Record<string, string>;
  /** A string is sent verbatim; any other value is sent as JSON. */
  body: unknown;
}

export const buildErrorResponse = (code: number, text: string): MitResponse =>
  buildMitResponse({ error: { attributes: { code: String(code), text } } });
