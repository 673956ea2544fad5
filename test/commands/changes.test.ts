import { describe, expect, it } from 'vitest';
import { changes } from '../../src/commands/changes.ts';
import { HOUR, MINUTE, toTime } from '../../src/core/base/time.ts';
import { openJournalContext } from '../../src/entry/changes.ts';
import { terminal } from '../../src/present/style.ts';
import { rulesWith } from '../support/cases.ts';
import { journalOver, object, shopObjects } from '../support/changed-objects.ts';
import { scratch } from '../support/command-line.ts';

const NOW = toTime('2026-03-10T03:00:00Z');
const { cart, settings, secret } = shopObjects;
const web = object('Deployment', 'web', { spec: { replicas: 2 } });

function journalWith(coverage) {
  return journalOver([...Object.values(shopObjects), web], { since: 0, blind: [], ...coverage });
}

function ask(journal, options, { config } = rulesWith({ settings: { redact: ['acct-\\d+'] } })) {
  const context = { environment: 'production', journal, config, now: NOW };
  return changes(context, { since: NOW - 3 * HOUR, limit: 50, ...options }, terminal(false));
}

describe('pullcord changes', () => {
  it('says who, when and what, newest first, and what it cannot see', async () => {
    const blind = [{ kind: 'Role', reason: 'listing is forbidden' }];
    const journal = journalWith({ since: NOW - 2 * HOUR, until: NOW - 10 * MINUTE, blind });
    const edit = ({ data }) => Object.assign(data, { MODE: 'slow', DB_PASSWORD: 'hunter3' });
    journal.edit(settings, NOW - HOUR, edit, { by: 'helm', notBefore: NOW - 90 * MINUTE });
    journal.edit(web, NOW - 40 * MINUTE, ({ spec }) => (spec.replicas = 0));
    journal.edit(secret, NOW - 30 * MINUTE, () => undefined, { by: 'vault' });
    expect((await ask(journal, { service: 'cart' })).text).toMatchInlineSnapshot(`
      "Changes that reach cart in production since 2026-03-10 01:00 UTC, newest first:

      2026-03-10 02:30:00 UTC  Secret shop/login was edited by vault (it sets variables of cart)  change=entry-3
          What it holds is not kept.
          Only pods that start after it are affected.

      2026-03-10 01:30:00 to 2026-03-10 02:00:00 UTC  ConfigMap shop/settings was edited by helm (it sets variables of cart)  change=entry-1
        - data.MODE: fast
        + data.MODE: slow
        - data.DB_PASSWORD: [redacted] (sealed as 05d210d8)
        + data.DB_PASSWORD: [redacted] (sealed as ef438cab)
          Nothing was watching, so this may be the sum of several changes.
          Only pods that start after it are affected.

      Not seen
      - Changes before 2026-03-10 01:00 UTC, when the journal began.
      - Changes after 2026-03-10 02:50 UTC, when the journal was last written. Is pullcord run running?
      - Changes to any Role: listing is forbidden."
    `);
  });

  it('lists every service within --since and --limit', async () => {
    const journal = journalWith();
    for (const hours of [4, 2, 1])
      journal.edit(web, NOW - hours * HOUR, ({ spec }) => spec.replicas++);
    const { text, data } = await ask(journal, { limit: 1 });
    expect(data).toMatchObject({ changes: [{ fields: [{ from: '4', to: '5' }] }], more: 1 });
    expect(text).toContain('And 1 older');
  });

  it('knows a workload that has been deleted', async () => {
    const journal = journalWith();
    journal.edit(settings, NOW - HOUR, ({ data }) => (data.MODE = 'slow'));
    journal.remove(cart, NOW);
    const { data } = await ask(journal, { service: 'cart' });
    expect(data.changes.map(({ action }) => action)).toEqual(['deleted', 'edited']);
  });

  it("shows no secret, none of the user's patterns, and nothing that a terminal obeys", async () => {
    const journal = journalWith();
    const hostile = { MODE: '\u001b[2Jacct-77', DB_PASSWORD: 'hunter3' };
    journal.edit(settings, NOW, ({ data }) => Object.assign(data, hostile), {
      by: '\u001b]0;x\u0007',
    });
    const { text, data } = await ask(journal, {});
    expect(text).not.toMatch(/[^\P{Cc}\n]/u);
    expect(text + JSON.stringify(data)).not.toMatch(/hunter|acct-77/);
  });

  it('reveals on request what a record leaves out, but no recognised secret', async () => {
    const journal = journalWith();
    const added = { PARTNER: 'tulips', DB_PASSWORD: 'hunter3' };
    journal.edit(settings, NOW, ({ data }) => Object.assign(data, added));
    const shown = async (options) => (await ask(journal, options)).text.match(/tulips|hunter/g);
    expect([await shown({}), await shown({ reveal: true })]).toEqual([null, ['tulips']]);
  });

  it('asks which of two namesakes is meant, and suggests a name for a slip', async () => {
    const journal = journalOver([web, object('Deployment', 'web', {}, 'staging')]);
    await expect(ask(journal, { service: 'web' })).rejects.toThrow(
      'shop/deployment/web, staging/deployment/web',
    );
    await expect(ask(journal, { service: 'wbe' })).rejects.toThrow(/no service .wbe.*web/);
    expect((await ask(journal, { service: 'staging/deployment/web' })).text).toContain(
      'no changes',
    );
  });
});

it('says where to run it, on a machine with no journal', async () => {
  const state = scratch();
  await expect(openJournalContext({ dir: state, state, remote: state }, undefined)).rejects.toThrow(
    /no journal.*run this where that runs[^]*kubectl -n pullcord exec/,
  );
});
