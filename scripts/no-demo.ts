import { UsageError } from '../src/runtime/errors.ts';

/** Replaces `vmm-lite demo` in the container image. */
export function runDemo(): never {
  throw new UsageError(
    'The image does not include the demo. Run `npm run demo` in a checkout, or install the npm package.',
  );
}
