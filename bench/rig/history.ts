import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { pipeline } from 'node:stream/promises';
import { dayFolder } from '../../src/core/api/v1/paths.ts';
import { digest } from '../../src/core/base/json.ts';
import { DAY, SECOND, toInstant } from '../../src/core/base/time.ts';
import { serviceName } from './cluster.ts';

export const SERVICES = 200;
const PER_DAY = 90;

/** The name and text of each file of one incident. `PATH` stands for its folder. */
export type Template = [string, string][];

/** One commit for each incident, every file different from its namesakes, up to yesterday. */
function* importStream(template: Template, size: number): Generator<string> {
  const data = (text: string): string => `data ${Buffer.byteLength(text)}\n${text}\n`;
  for (let index = 0; index < size; index++) {
    const at = Date.now() - DAY - Math.round(((size - index) * DAY) / PER_DAY);
    const service = serviceName(index % SERVICES);
    const path = `${dayFolder(at)}/${service}-${digest(index, 6)}`;
    const files = template.map(([name, text]) => {
      const own = text
        .replaceAll(serviceName(0), service)
        .replaceAll('PATH', path)
        .replace(/\d{4}-\d\d-\d\dT[\d:.]+Z/g, toInstant(at));
      return `M 644 inline ${path}/${name}\n${data(own)}`;
    });
    const from = index === 0 ? 'from refs/heads/main^0\n' : '';
    yield `commit refs/heads/history\ncommitter Pullcord <pullcord@pullcord.invalid> ${Math.floor(at / SECOND)} +0000\n${data(path)}${from}${files.join('')}`;
  }
}

/** Makes the branch `history`, on top of `main`. */
export async function importHistory(
  gitdir: string,
  template: Template,
  size: number,
): Promise<void> {
  const importer = spawn('git', ['fast-import', '--quiet'], {
    cwd: gitdir,
    stdio: ['pipe', 'ignore', 'inherit'],
  });
  await Promise.all([
    pipeline(importStream(template, size), importer.stdin),
    once(importer, 'close'),
  ]);
}
