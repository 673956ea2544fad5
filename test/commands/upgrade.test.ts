import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { starterFiles, writeNewFiles } from '../../src/commands/init.ts';
import { PACKAGE_ROOT } from '../../src/commands/package.ts';
import { upgrade } from '../../src/commands/upgrade.ts';
import { readConfigFiles, validate } from '../../src/commands/validate.ts';
import { git, scratch } from '../support/command-line.ts';

const released = JSON.parse(
  readFileSync(join(import.meta.dirname, '../core/api/v1/released/configs.json'), 'utf8'),
).starter;
const { config: starter } = await validate(PACKAGE_ROOT);
const ACTIONS = 'catalogs/actions.yaml';

/** A repository that the released version began, with each file put through `edit`. */
async function repository(edit = (text) => text) {
  const dir = scratch();
  const files = Object.entries(released).map(([path, text]) => [path, edit(text, path)]);
  await writeNewFiles(dir, new Map(files));
  return dir;
}

async function upgraded(dir) {
  const { data } = await upgrade(dir, { write: true });
  const { config } = await validate(dir);
  const action = (name) => config.actions.find((each) => each.name === name);
  const outcome = (name) => data.differences.find((each) => each.name === name)?.outcome;
  return { config, action, outcome };
}

describe('pullcord upgrade', () => {
  it.each([
    ['as it was written', (text) => text],
    ['saved on Windows', (text) => `\ufeff${text.replaceAll('\n', '\r\n')}`],
    ['with a lone CR at the end of each line', (text) => text.replaceAll('\n', '\r')],
    ['with no last line break', (text) => text.trimEnd()],
    [
      'with its lists not indented',
      (text, path) => (path.startsWith('catalogs/') ? text.replace(/^ {2}/gm, '') : text),
    ],
  ])("brings a released starter %s to today's, in the same order", async (_, edit) => {
    const dir = await repository(edit);
    const { config, outcome } = await upgraded(dir);
    expect(outcome('restore')).toBe('added');
    expect(config.actions).toEqual(starter.actions);
    expect(config.failureClasses).toEqual(starter.failureClasses);
    expect((await upgrade(dir, {})).text).toBe('The starter has nothing more to offer.');
  });

  it('writes nothing unless asked, and prints a patch that git applies to the same effect', async () => {
    const [dir, other] = [await repository(), await repository()];
    const { text } = await upgrade(dir, {});
    expect(Object.fromEntries(await readConfigFiles(dir))).toEqual(released);
    writeFileSync(join(dir, 'news.patch'), `${text}\n`);
    await git(dir, 'apply', 'news.patch');
    await upgrade(other, { write: true });
    expect(await readConfigFiles(dir)).toEqual(await readConfigFiles(other));
  });

  it('leaves what the team edited or removed, and its comments', async () => {
    const dir = await repository((text) =>
      text
        .replace('A recent release broke the service.', 'Ours. # Agreed at the review.')
        .replace(/\n {2}- name: restart\n[^]*$/, ''),
    );
    const { config, action, outcome } = await upgraded(dir);
    expect(config.failureClasses[0].description).toBe('Ours.');
    expect(outcome('bad-deploy')).toBe('edited-here');
    expect(action('restart')).toBeUndefined();
    expect(action('restore')).toBeDefined();
    const classes = readFileSync(join(dir, 'catalogs/failure-classes.yaml'), 'utf8');
    expect(classes).toContain('# Agreed at the review.');
  });

  it('keeps the comments of what it brings up to date, and leaves what has an anchor', async () => {
    const dir = await repository((text, path) =>
      path === ACTIONS
        ? text
            .replace('tiers: [critical, standard]', 'tiers: &all [critical, standard]')
            .replaceAll('tiers: [critical, standard]', 'tiers: *all')
        : text.replace('- name: overload', '- name: overload # Ask the platform team.'),
    );
    const { action, outcome } = await upgraded(dir);
    expect(['roll-back', 'restore', 'overload'].map(outcome)).toEqual([
      'does-not-fit',
      'added',
      'updated',
    ]);
    expect(action('scale-up').tiers).toEqual(['critical', 'standard']);
    const classes = readFileSync(join(dir, 'catalogs/failure-classes.yaml'), 'utf8');
    expect(classes).toContain('  # Ask the platform team.\n  - name: overload\n');
    expect(classes.match(/# Add your own alerts/g)).toHaveLength(1);
  });

  it('finds items in any file and document, and parts none from the comment above it', async () => {
    const dir = await repository((text, path) => (path === ACTIONS ? 'actions: []\n' : text));
    const [, scaleUp, memory] = parse(released[ACTIONS]).actions;
    const flow = JSON.stringify;
    const text = `actions: [${flow(memory)}]\n---\nactions:\n  # For sales.\n  - ${flow(scaleUp)}\n...\n`;
    await writeNewFiles(dir, new Map([['catalogs/team/ours.yml', text]]));
    const { config } = await upgraded(dir);
    expect(config.actions.map(({ name }) => name)).toEqual([
      'raise-memory',
      'restore',
      'restore-high-blast',
      'scale-up',
    ]);
    expect(readFileSync(join(dir, 'catalogs/team/ours.yml'), 'utf8')).toContain(
      `\n\n  # For sales.\n  - ${flow(scaleUp)}\n...\n`,
    );
  });

  it('offers a new action only for the tiers that the policy has', async () => {
    const one = await repository((text) => text.replaceAll('critical', 'gold'));
    expect((await upgraded(one)).action('restore').tiers).toEqual(['standard']);
    const none = await repository((text) =>
      text.replaceAll('critical', 'gold').replaceAll('standard', 'silver'),
    );
    const { action, outcome } = await upgraded(none);
    expect([action('restore'), outcome('restore')]).toEqual([undefined, 'does-not-fit']);
  });

  it("starts a file of its own where the catalog has none of the starter's actions", async () => {
    const dir = await repository((text, path) => (path === ACTIONS ? 'actions: []\n' : text));
    const { action } = await upgraded(dir);
    expect(action('restore')).toEqual(starter.actions.find(({ name }) => name === 'restore'));
    expect(action('roll-back')).toBeUndefined();
    expect(readFileSync(join(dir, ACTIONS), 'utf8')).toBe('actions: []\n');
  });

  it('has nothing for a new repository', async () => {
    const dir = scratch();
    await writeNewFiles(dir, await starterFiles({ singleOperator: false }));
    expect((await upgrade(dir, { write: true })).data).toEqual({
      differences: [],
      diff: '',
      written: [],
    });
  });

  it('refuses rules that have a mistake, and names it', async () => {
    const dir = await repository((text) => text.replace('blast: low', 'blast: tiny'));
    await expect(upgrade(dir, { write: true })).rejects.toThrow(/actions\.yaml.*blast/s);
  });
});
