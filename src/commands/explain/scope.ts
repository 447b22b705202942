/** An EPG, optionally narrowed to one namespace and one AAEP. */
export interface ExplainScope {
  /** The EPG's DN. */
  epg: string;
  namespace?: string;
  aaep?: string;
}

export const isInScope = (scope: ExplainScope, { epg, aaep, namespace }: Partial<ExplainScope>): boolean =>
  epg === scope.epg && (scope.aaep ?? aaep) === aaep && (scope.namespace ?? namespace) === namespace;
