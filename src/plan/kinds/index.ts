import type { CniKind } from '../../model/cni.ts';
import { type Nad, toNad } from '../../model/nad.ts';
import type { NetworkSettings } from '../../model/settings.ts';
import { bridgeKind } from './bridge.ts';
import type { NadKind } from './kind.ts';
import { localnetKind } from './localnet.ts';

export const KINDS: Readonly<Record<CniKind, NadKind>> = { bridge: bridgeKind, localnet: localnetKind };
const ALL_KINDS = Object.values(KINDS);

/** Whether the NAD's kind differs from `network.type`. An unknown CNI `type` is a manual edit, not another kind. */
export const needsKindChange = ({ link }: Nad, network: NetworkSettings): boolean =>
  (link.kind ?? network.type) !== network.type;

/** Returns `nad` with its fence and fence annotations removed, or `nad` itself if it has none. */
export function removeFence<N extends Nad>(nad: N, network: NetworkSettings): N {
  let result = nad;
  for (const kind of ALL_KINDS) {
    const { annotations, config } = kind.unfence(result, network);
    if (annotations !== result.annotations || config !== result.config)
      result = toNad({ ...result, annotations, config }) as N;
  }
  return result;
}
