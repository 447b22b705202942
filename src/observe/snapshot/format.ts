// Later releases must still read this format, so every new field needs a default.
import * as z from 'zod';
import type { Mo } from '../../apic/response.ts';
import { isRecord } from '../../model/json.ts';
import type { FlatObject } from '../apic-objects.ts';

export const SNAPSHOT_FORMAT = 'vmm-lite-snapshot';
export const FORMAT_VERSION = 2;

/** Like `z.array`, but makes no copy and stops at the first invalid item, because a file can contain millions. */
const createArraySchema = <T>(itemSchema: z.ZodType<T>): z.ZodType<T[]> =>
  z.custom<T[]>(Array.isArray, 'must be a list').superRefine((items, context) => {
    for (const [index, value] of items.entries()) {
      const issue = itemSchema.safeParse(value).error?.issues[0];
      if (issue) return context.addIssue({ code: 'custom', path: [index, ...issue.path], message: issue.message });
    }
  });

const Fields = z.custom<Record<string, unknown>>(isRecord, 'must be a mapping');

const isStringRecord = (value: unknown): boolean =>
  isRecord(value) && Object.values(value).every((entry) => typeof entry === 'string');
const Strings = z.custom<Record<string, string>>(isStringRecord, 'must be a mapping of strings');

const ApicObject = z.object({
  cls: z.string(),
  attributes: Strings.refine((attributes) => 'dn' in attributes, 'must have a dn'),
}) as z.ZodType as z.ZodType<FlatObject>;

/** Format 1 stored APIC's responses unflattened. A root object has a `dn`, and its descendants have an `rn`. */
const createNestedObjectsSchema = (key: 'dn' | 'rn'): z.ZodType<Mo[]> =>
  createArraySchema<Mo>(
    z.object({
      cls: z.string(),
      attributes: Fields.refine((attributes) => typeof attributes[key] === 'string', `must have the attribute ${key}`),
      children: z.lazy(() => ChildObjects),
    }),
  );
const ChildObjects = createNestedObjectsSchema('rn');
const NestedObjects = createNestedObjectsSchema('dn');

/** One read, which covers all objects of `classes`. */
const ApicRead = z.object({
  classes: createArraySchema(z.string()),
  objects: createArraySchema(ApicObject),
  failure: z
    .object({ fault: z.enum(['unreachable', 'untrusted', 'denied', 'error', 'malformed']), message: z.string() })
    .optional(),
});

const ClusterFailure = z.object({ status: z.number().optional(), message: z.string() });

const StoredClusterObject = z.object({
  metadata: z.object({
    name: z.string(),
    namespace: z.string().optional(),
    labels: Strings.optional(),
    annotations: Strings.optional(),
  }),
});

/** A list, or a single object if `name` is set. */
const ClusterRead = z.object({
  /** For example, `api` is `/api/v1` and `plural` is `pods`. */
  api: z.string(),
  plural: z.string(),
  namespace: z.string().optional(),
  name: z.string().optional(),
  objects: createArraySchema<StoredClusterObject>(StoredClusterObject),
  failure: ClusterFailure.optional(),
});

/** The reason why the configuration or the APIC credentials could not be loaded. */
const SetupFailure = z.discriminatedUnion('kind', [
  z.object({ kind: z.enum(['missing', 'forbidden']), message: z.string(), remedy: z.string() }),
  z.object({ kind: z.literal('invalid'), message: z.string() }),
  ClusterFailure.extend({ kind: z.literal('cluster') }),
]);

const Configuration = z.object({
  apic: z.object({
    hosts: createArraySchema(z.string()),
    username: z.string(),
    skipTlsVerify: z.boolean(),
    timeoutMs: z.number(),
  }),
  rules: z.object({
    identifier: z.string(),
    kubeapiVlan: z.number().optional(),
    deletionGraceMs: z.number(),
    removalDelayMs: z.number(),
    deletion: z.enum(['auto', 'manual']),
    network: z.discriminatedUnion('type', [
      z.object({
        type: z.literal('bridge'),
        bridge: z.string(),
        replacesBridge: z.string().optional(),
        bridgeResource: z.boolean(),
        options: Fields,
      }),
      z.object({ type: z.literal('localnet'), physicalNetwork: z.string(), options: Fields }),
    ]),
  }),
  daemon: z.object({
    pollSchedule: z.string(),
    checkSchedule: z.string().optional(),
    subscribe: z.boolean(),
    leaderElection: z.boolean(),
    logLevel: z.enum(['trace', 'debug', 'info', 'warn', 'error', 'fatal']),
  }),
});

/** Strips the credentials, the CA certificates and every other field that is not in the schema. */
export const toStoredConfiguration = (configuration: unknown): StoredConfiguration =>
  Configuration.parse(configuration);

export const Snapshot = z.object({
  format: z.literal(SNAPSHOT_FORMAT),
  version: z.literal(FORMAT_VERSION),
  /** The format version at capture time, which determines the available data. Saving the snapshot again does not change it. */
  takenInFormat: z.number(),
  takenAt: z.iso.datetime(),
  anonymized: z.boolean(),
  versions: z.object({ program: z.string(), kubernetes: z.string().optional(), apic: z.string().optional() }),
  /** The default namespace for commands that are run without -n. */
  contextNamespace: z.string(),
  configuration: z.union([Configuration, SetupFailure]),
  apic: z.union([createArraySchema(ApicRead), SetupFailure]),
  cluster: createArraySchema(ClusterRead),
});

export const SnapshotV1 = Snapshot.omit({ takenInFormat: true }).extend({
  version: z.literal(1),
  apic: z.union([createArraySchema(ApicRead.extend({ objects: NestedObjects })), SetupFailure]),
});

export type Snapshot = z.infer<typeof Snapshot>;
export type StoredConfiguration = z.infer<typeof Configuration>;
export type SetupFailure = z.infer<typeof SetupFailure>;
export type ApicRead = z.infer<typeof ApicRead>;
export type ClusterRead = z.infer<typeof ClusterRead>;
export type StoredClusterObject = z.infer<typeof StoredClusterObject> & Record<string, unknown>;

export const isSetupFailure = (value: object): value is SetupFailure => 'kind' in value;

/** Returns the distinct messages of the failed reads. HTTP 404 (a kind that the cluster does not serve) is not a failure. */
export function listFailureMessages({ configuration, apic, cluster }: Snapshot): string[] {
  const failures = [
    isSetupFailure(configuration) ? configuration : undefined,
    ...(isSetupFailure(apic) ? [apic] : apic.map(({ failure }) => failure)),
    ...cluster.map(({ failure }) => (failure?.status === 404 ? undefined : failure)),
  ];
  return [...new Set(failures.flatMap((failure) => failure?.message ?? []))];
}
