// Installs the programs and builds the images, which requires network access, and then runs the tests in an isolated
// network namespace.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { Workspace } from '../../src/sandbox/workspace.ts';
import { Image } from '../image/buildah.ts';
import { IMAGE, installNodePrograms, PAUSE_IMAGE } from './programs.ts';

const { busybox } = await installNodePrograms();
const [images, image] = [new Workspace(), new Image()];
await image.build({});
await image.save(images.path('vmm-lite.tar'), IMAGE);
await image.savePause(images.path('pause.tar'), PAUSE_IMAGE, busybox);
await image.workspace.close();

const env = { ...process.env, NODE_TEST_IMAGES: images.dir };
const tests = spawn('unshare', ['--net', 'mocha', 'test/node/*.node.ts'], { env, stdio: 'inherit' });
const [exitCode] = await once(tests, 'exit');
await images.close();
process.exitCode = exitCode ?? 1;
