// Builds the bundle when npm installs or packs this package.
import { existsSync, lstatSync, mkdirSync, realpathSync, unlinkSync } from 'node:fs';
import { join } from 'node:path';

const { env } = process;
const isGlobal = env.npm_config_global === 'true' || env.npm_config_location === 'global';

// For `npm install --global GIT_URL`, npm first installs its temporary clone globally, as a symlink. It would then
// unpack the package through that symlink and delete it with the clone, so restore the empty directory that the symlink
// replaced. Dependencies are not unpacked through the symlink in the meantime because they are `bundleDependencies`.
if (isGlobal && /[\\/]git-clone\w+$/.test(process.cwd())) {
  const modules = process.platform === 'win32' ? 'node_modules' : 'lib/node_modules';
  const target = join(env.npm_config_global_prefix, modules, env.npm_package_name);
  if (existsSync(target) && lstatSync(target).isSymbolicLink() && realpathSync(target) === realpathSync('.')) {
    unlinkSync(target);
    mkdirSync(target);
  }
}
// Install the build tools in this directory, regardless of the flags that npm was invoked with.
Object.assign(env, { npm_config_global: 'false', npm_config_location: 'project', npm_config_dry_run: 'false' });
await import('./setup.mjs');
