// Writes what the image holds at /app, which is the package's files.
// They go in image/, under bundle/ or the folder that is given.
import { cp, readFile, rm } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { bundle, ROOT } from './bundle.ts';

const image = resolve(process.argv[2] ?? join(ROOT, 'bundle'), 'image');
const { files } = JSON.parse(await readFile(join(ROOT, 'package.json'), 'utf8')) as {
  files: string[];
};

await rm(image, { recursive: true, force: true });
for (const name of ['package.json', 'LICENSE', ...files])
  if (name !== 'dist') await cp(join(ROOT, name), join(image, name), { recursive: true });
await bundle(join(image, 'dist'));
