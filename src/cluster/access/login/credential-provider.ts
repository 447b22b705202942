/** The credentials for a request: an Authorization header, or a PEM client certificate and key. */
export interface ClientCredentials {
  authorization?: string;
  cert?: string;
  key?: string;
}

/** A source of short-lived credentials. */
export interface CredentialProvider {
  /** Never called concurrently. */
  getCredentials(signal: AbortSignal): Promise<ClientCredentials>;
  /** Called when the API server has rejected the last credentials. */
  invalidateCredentials?(): void;
}

export const formatBearerHeader = (token: string | undefined): string | undefined =>
  token ? `Bearer ${token.trim()}` : undefined;
