import { readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { build } from 'esbuild';

export const ROOT = resolve(import.meta.dirname, '..');

/** A bundle leaves its dependencies' licence files behind, and most ask to be passed on. */
async function noticesFor(inputs: string[]): Promise<string> {
  const packages = inputs.flatMap(
    (path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? [],
  );
  const notices: string[] = [];
  for (const folder of [...new Set(packages)].sort()) {
    for (const name of await readdir(resolve(ROOT, folder))) {
      if (!/^(licen[cs]e|notice|copying)(?!s$)/i.test(name)) continue;
      const text = await readFile(resolve(ROOT, folder, name), 'utf8');
      notices.push(`${folder.replace(/^.*node_modules\//, '')}\n\n${text.trim()}\n`);
    }
  }
  return notices.join(`\n${'-'.repeat(80)}\n\n`);
}

/**
 * Writes the command line into `dist`, with its dependencies bundled in, which halves the time that
 * a command takes to start. Each module in `exposed` gets a file of its own name beside `cli.js`.
 */
export async function bundle(dist: string, exposed: string[] = []): Promise<void> {
  await rm(dist, { recursive: true, force: true });
  const { metafile } = await build({
    absWorkingDir: ROOT,
    entryPoints: ['src/entry/cli.ts', ...exposed],
    entryNames: '[name]',
    // Two folders down, as in the source, which finds the package's root from there.
    outdir: join(dist, 'entry'),
    bundle: true,
    // What is imported lazily stays so.
    splitting: true,
    platform: 'node',
    target: 'node20',
    format: 'esm',
    banner: {
      js: "import { createRequire as requireFrom } from 'node:module'; const require = requireFrom(import.meta.url);",
    },
    metafile: true,
    logLevel: 'warning',
  });
  await writeFile(
    join(dist, 'THIRD-PARTY-NOTICES'),
    await noticesFor(Object.keys(metafile.inputs)),
  );
}
