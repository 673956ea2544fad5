import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { FOLDER, referencePages } from './pages.ts';
import { ROOT } from './source.ts';

const pages = referencePages();
rmSync(join(ROOT, FOLDER), { recursive: true, force: true });
mkdirSync(join(ROOT, FOLDER));
for (const [path, text] of Object.entries(pages)) writeFileSync(join(ROOT, path), text);
