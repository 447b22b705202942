export interface MitResponse {
  totalCount: string;
  imdata: RenderedMo[];
  subscriptionId?: string;
}

export type SimulatedAttributes = Record<string, string>;
export type RenderedMo = Record<string, { attributes: SimulatedAttributes; children?: RenderedMo[] }>;

export const buildMitResponse = (...imdata: RenderedMo[]): MitResponse => ({
  totalCount: String(imdata.length),
  imdata,
});

/** A request that APIC rejects. `code` is APIC's error code, which may differ from the HTTP `status`. */
export class RequestRejectedError extends Error {
  readonly status: number;
  readonly code: number;

  constructor(message: string, status = 400, code = status) {
    super(message);
    this.status = status;
    this.code = code;
  }
}
