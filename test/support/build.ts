import { join } from 'node:path';
import { bundle, ROOT } from '../../scripts/bundle.ts';

/** Suites that start Pullcord often run it as it ships, which also starts several times sooner. */
export async function setup() {
  await bundle(join(ROOT, 'dist'));
  process.env.TEST_BUILT_CLI = join(ROOT, 'dist/entry/cli.js');
}
