// A benchmark names the modules that it must be able to import.
import { join } from 'node:path';
import { bundle, ROOT } from './bundle.ts';

await bundle(join(ROOT, 'dist'), process.argv.slice(2));
