import { appendFile, mkdir, readdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { stringify } from 'yaml';
import { discover } from '../../src/commands/discover/discover.ts';
import { graph } from '../../src/commands/graph.ts';
import { starterFiles, writeNewFiles } from '../../src/commands/init.ts';
import { validate } from '../../src/commands/validate.ts';
import { describeGraph, drawGraph } from '../../src/present/graph.ts';
import { mermaid } from '../../src/present/mermaid.ts';
import { terminal } from '../../src/present/style.ts';
import { scratch } from '../support/command-line.ts';
import { pullcordIn } from '../support/in-process.ts';
import { served } from '../support/kubernetes-objects.ts';

async function folderWith(objects) {
  const dir = scratch();
  await mkdir(join(dir, 'k8s'));
  const save = (some) =>
    writeFile(join(dir, 'k8s/all.yaml'), some.map((object) => stringify(object)).join('---\n'));
  await save(objects);
  const run = (options = {}) => discover({ dir, now: Date.now(), from: ['k8s'], ...options });
  return { dir, save, run, draft: join(dir, 'catalogs/discovered.yaml') };
}

const SHOP = [
  ...served('web', { env: { CART_ADDR: 'cart:80', ADS_ADDR: 'ads:80' } }),
  ...served('cart', { env: { DB_HOST: 'db' } }),
  ...served('db'),
];
const pairs = ({ edges }) => edges.map(({ from, to }) => `${from} > ${to}`);

describe('pullcord discover', () => {
  it('drafts into an empty folder, which graph reads and init then completes', async () => {
    const { dir, run } = await folderWith(SHOP);
    await writeFile(join(dir, 'k8s/chart.yaml'), '{{- if .Values.on }}\nkind: Service\n{{- end }}');
    expect((await run({ dryRun: true })).text).toContain('Would add 3 services, 3 calls');
    expect(await readdir(dir)).toEqual(['k8s']);
    expect((await run()).text).toContain('Skipped 1 template');

    const { stdout } = await pullcordIn(dir, 'graph', '--json');
    expect(pairs(JSON.parse(stdout))).toEqual(['cart > db', 'web > ads', 'web > cart']);
    await writeNewFiles(dir, await starterFiles({ singleOperator: true }));
    expect((await validate(dir)).config.services).toHaveLength(3);
  });

  it("writes to the repository's catalog from any of its own folders", async () => {
    const { dir, draft } = await folderWith(SHOP);
    await writeNewFiles(dir, await starterFiles({ singleOperator: true }));
    await pullcordIn(join(dir, 'policies'), 'discover', '--from', '../k8s');
    expect(await readFile(draft, 'utf8')).toContain('from: web');
  });

  it('takes a Component for the workload that its Backstage labels select, and says what it lacks', async () => {
    const { dir, run } = await folderWith(SHOP);
    const annotations = { 'backstage.io/kubernetes-label-selector': 'app=cart' };
    const metadata = { name: 'basket', annotations };
    const basket = stringify({ apiVersion: 'backstage.io/v1alpha1', kind: 'Component', metadata });
    await writeNewFiles(dir, new Map([['catalogs/basket.yaml', basket]]));
    expect((await run()).text).toContain('basket with "pullcord/workload: Deployment/cart"');
    expect(pairs(await graph(dir))).toEqual(['basket > db', 'web > ads', 'web > basket']);
  });

  it("keeps every byte of a person's edits, and adds only what is new", async () => {
    const { dir, run, save, draft } = await folderWith(SHOP);
    await run();
    const text = await readFile(draft, 'utf8');
    const edited = `${text.replace('via: ADS_ADDR', 'ignore: true')}# ours`.replaceAll(
      '\n',
      '\r\n',
    );
    await writeFile(draft, edited);
    expect((await run()).data.files).toEqual([]);

    await save([
      ...SHOP.slice(0, 2),
      ...served('cart'),
      ...served('job', { env: { A: 'cart:80' } }),
    ]);
    expect((await run()).text).toMatch(/No longer seen.*\n +cart +→ +db/);
    expect((await readFile(draft, 'utf8')).startsWith(edited)).toBe(true);
    expect(pairs(await graph(dir))).toEqual(['cart > db', 'job > cart', 'web > cart']);
  });

  it('starts another file when the first is full', async () => {
    const { dir, run, draft } = await folderWith(SHOP);
    await mkdir(join(dir, 'catalogs'));
    await writeFile(draft, `#${'x'.repeat(1024 * 1024 - 50)}\n`);
    expect((await run()).data.files).toEqual(['catalogs/discovered-2.yaml']);
  });

  it('writes nothing when there is nothing to go by, or the catalog has a mistake', async () => {
    const { run, save, draft } = await folderWith(SHOP);
    await expect(run({ from: ['nowhere.yaml'] })).rejects.toThrow('there is no such file');
    await run();
    await appendFile(draft, '---\nedgez: []\n');
    await expect(run()).rejects.toThrow('Did you mean "edges"?');
    await writeFile(draft, '');
    await save([]);
    await expect(run()).rejects.toThrow('Found no Deployment');
  });
});

describe('pullcord graph', () => {
  it('says what depends on a service, and by which path', async () => {
    const { dir, run } = await folderWith(SHOP);
    await run();
    const view = await graph(dir, 'DB');
    expect(describeGraph(view, terminal(false))).toBe(`What depends on db
  cart  directly (env 0.9, DB_HOST)
  web   web → cart → db

db is not known to depend on anything.`);
    expect(drawGraph(view)).toBe(`flowchart LR
  n0["cart"]
  n1["db"]
  n2["web"]
  n0 --> n1
  n2 --> n0
  style n1 stroke-width:4px`);
    await expect(graph(dir, 'carts')).rejects.toThrow('Did you mean "cart"?');
  });

  it('draws any name as text', () => {
    expect(mermaid({ nodes: [{ name: 'a"]\n<b>`_x_`' }], links: [] }, 'TD')).toBe(
      'flowchart TD\n  n0["a????b???x_?"]',
    );
  });
});
