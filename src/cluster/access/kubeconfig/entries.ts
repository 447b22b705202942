import * as z from 'zod/mini';

/** As in Go, a null or empty value is treated as unset. */
const makeOptional = <T>(schema: z.ZodMiniType<T>): z.ZodMiniType<T | undefined> =>
  z.pipe(
    z.transform((value): unknown => (value === null || value === '' ? undefined : value)),
    z.optional(schema),
  );

const scalar = z.pipe(z.union([z.string(), z.number()]), z.transform(String));
const optionalString = makeOptional(scalar);
const optionalStrings = makeOptional(z.array(scalar));
/** kubectl reads YAML 1.1, in which `yes` and `on` are true. */
const optionalBoolean = makeOptional(z.union([z.boolean(), z.stringbool()]));
const createEntrySchema = <T extends z.core.$ZodLooseShape>(
  shape: T,
): z.ZodMiniObject<{ [K in keyof T]: z.ZodMiniOptional<T[K]> }> => z.partial(z.object(shape));

const namedEntries = makeOptional(z.array(z.nullable(z.looseObject({ name: z.optional(optionalString) }))));

/** An entry is validated only when it is used. */
export const KubeconfigFile = createEntrySchema({
  'current-context': optionalString,
  clusters: namedEntries,
  users: namedEntries,
  contexts: namedEntries,
});

export const KubeconfigContext = createEntrySchema({
  cluster: optionalString,
  user: optionalString,
  namespace: optionalString,
});

export const KubeconfigCluster = createEntrySchema({
  server: optionalString,
  'certificate-authority': optionalString,
  'certificate-authority-data': optionalString,
  'insecure-skip-tls-verify': optionalBoolean,
  'tls-server-name': optionalString,
  'proxy-url': optionalString,
  extensions: namedEntries,
});

const ExecConfig = z.extend(
  createEntrySchema({
    apiVersion: optionalString,
    args: optionalStrings,
    env: makeOptional(z.array(createEntrySchema({ name: optionalString, value: optionalString }))),
    installHint: optionalString,
    interactiveMode: makeOptional(z.enum(['Never', 'IfAvailable', 'Always'])),
    provideClusterInfo: optionalBoolean,
  }),
  { command: z.string().check(z.minLength(1)) },
);

const AuthProvider = z.extend(createEntrySchema({ config: makeOptional(z.record(z.string(), z.unknown())) }), {
  name: z.string(),
});

export const KubeconfigUser = createEntrySchema({
  token: optionalString,
  tokenFile: optionalString,
  username: optionalString,
  password: optionalString,
  'client-certificate': optionalString,
  'client-certificate-data': optionalString,
  'client-key': optionalString,
  'client-key-data': optionalString,
  as: optionalString,
  'as-uid': optionalString,
  'as-groups': optionalStrings,
  'as-user-extra': makeOptional(z.record(z.string(), optionalStrings)),
  exec: makeOptional(ExecConfig),
  'auth-provider': makeOptional(AuthProvider),
});

export type KubeconfigFile = z.infer<typeof KubeconfigFile>;
export type KubeconfigCluster = z.infer<typeof KubeconfigCluster>;
export type KubeconfigUser = z.infer<typeof KubeconfigUser>;
export type ExecConfig = z.infer<typeof ExecConfig>;

/** The name and source file of an entry. Its relative paths are resolved against the directory of `file`. */
export interface EntryLocation {
  name: string;
  file: string;
}

/** The cluster and user of the selected context. */
export interface ConnectionTarget {
  context: string | undefined;
  namespace: string;
  server: URL;
  cluster: KubeconfigCluster & EntryLocation;
  user: KubeconfigUser & EntryLocation;
}
