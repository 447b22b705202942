import { chromium } from 'playwright-core';
import { findExecutable, listPathDirectories } from '../../src/sandbox/programs/search.ts';
import { installWithApt } from '../support/apt.ts';

const findChromium = () =>
  ['chromium', 'google-chrome'].map((name) => findExecutable(name, listPathDirectories(process.env))).find(Boolean);

/** Chromium needs about 100 shared libraries, so it is installed with apt instead of being extracted into a cache. */
function installChromium() {
  installWithApt('chromium', 'fonts-liberation');
  return findChromium();
}

export const launchChromium = () =>
  chromium.launch({ executablePath: findChromium() ?? installChromium(), timeout: 120_000 });
