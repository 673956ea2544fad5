import { setImmediate as nextTurn } from 'node:timers/promises';
import fc from 'fast-check';
import { describe, expect, it, vi } from 'vitest';
import { stateInMemory } from '../../src/adapters/memory/local-state.ts';
import { SimulatedClock } from '../../src/adapters/simulated/clock.ts';
import { Budget, UNLIMITED } from '../../src/core/base/budget.ts';
import { MAX_PASSED_OVER } from '../../src/core/base/severity.ts';
import { MINUTE, SECOND } from '../../src/core/base/time.ts';
import { savedBudget } from '../../src/runtime/disk/saved.ts';
import { Records } from '../../src/store/records.ts';
import { memoryRepository } from '../support/memory-repository.ts';
import { commitFiles, START } from '../support/world.ts';

const ALLOWANCE = { perMinute: 6, burst: 3, reserve: 1 };

const draft = (files) => [{ message: { subject: 'Write' }, files }];
const once = (path) => async (snapshot) =>
  (await snapshot.entry(path)) ? [] : draft({ [path]: 'mine' });

async function writer(allowance = UNLIMITED) {
  const [repository, clock] = [memoryRepository(), new SimulatedClock(START)];
  await commitFiles(repository, { start: '' });
  const records = await Records.open(repository, clock, new Budget(allowance));
  const realPush = repository.push;
  return { repository, clock, records, realPush, push: vi.spyOn(repository, 'push') };
}

describe('the record writer', () => {
  it('puts writes that wait together in one push, each planned on the one before', async () => {
    const { records, push } = await writer();
    const wrote = ['a', 'b', 'a'].map((path) => records.write('routine', once(path)));
    expect(await Promise.all(wrote)).toEqual([true, true, false]);
    expect(push).toHaveBeenCalledTimes(1);
    expect(await records.latest.read('b')).toBe('mine');
  });

  it('plans again when the branch has moved, and keeps what the other wrote', async () => {
    const { records, repository } = await writer();
    await commitFiles(repository, { a: 'theirs' });
    const wrote = ['a', 'b'].map((path) => records.write('routine', once(path)));
    expect(await Promise.all(wrote)).toEqual([false, true]);
    expect(await records.latest.read('a')).toBe('theirs');
    expect(records.latest.commit).toBe(await repository.fetch(repository.main));
  });

  it('shares a fetch that has not begun, and never one that is under way', async () => {
    const { records, repository } = await writer();
    const realFetch = repository.fetch;
    let late;
    const fetch = vi.spyOn(repository, 'fetch').mockImplementationOnce(async (ref) => {
      const tip = await realFetch(ref);
      await commitFiles({ ...repository, fetch: realFetch }, { a: 'theirs' });
      late = records.sync();
      return tip;
    });
    await Promise.all([records.sync(), records.sync(), records.sync()]);
    expect(await (await late).read('a')).toBe('theirs');
    expect(fetch).toHaveBeenCalledTimes(2);
  });

  it.each([false, true])('takes turns with waiting branches (overdue: %s)', async (overdue) => {
    const { records, clock } = await writer({ perMinute: 6, burst: 12, reserve: 3 });
    records.pushes.spend(5, clock.now());
    let [turns, writing] = ['', undefined];
    while (turns.length < 10) {
      writing ??= records.write('warning', once(`file-${turns.length}`)).then(() => {
        [turns, writing] = [`${turns}r`, undefined];
      });
      await nextTurn();
      if (records.payForBranch('warning', overdue) === 'taken') turns += 'b';
      clock.advanceTo(clock.now() + SECOND);
      await nextTurn();
    }
    expect(turns).toBe('brbrbrbrbr');
  });

  it('gives up on a branch that keeps moving, and claims nothing', async () => {
    const { records, push } = await writer();
    push.mockResolvedValue('moved');
    await expect(records.write('urgent', once('a'))).rejects.toThrow('moved under 5 pushes');
    expect(await records.latest.entry('a')).toBeUndefined();
  });

  it('writes once when a push lands but is never answered', async () => {
    const { records, push, realPush } = await writer();
    push.mockImplementationOnce((...args) =>
      realPush(...args).then(() => Promise.reject(new Error('reset'))),
    );
    await expect(records.write('urgent', once('a'))).rejects.toThrow('reset');
    expect(await records.write('urgent', once('a'))).toBe(false);
    expect(await records.latest.read('a')).toBe('mine');
  });

  it('changes no record and removes only pointers and proposals, and fails only the write that tries', async () => {
    const { records } = await writer();
    const write = (files) => records.write('routine', async () => draft(files));
    const attempt = 'incidents/2026/03/10/cart-1/1';
    const [outcome, proposal] = [`${attempt}/outcome.yaml`, `${attempt}/proposal.yaml`];
    await write({ [outcome]: 'first', [proposal]: '', 'incidents/open/key': '' });

    const results = await Promise.allSettled([
      write({ [outcome]: 'second', beside: '' }),
      write({ [outcome]: null }),
      write({ [proposal]: 'edited' }),
      write({ [proposal]: null, 'incidents/open/key': null }),
    ]);
    expect(results.map(({ status }) => status)).toEqual([
      'rejected',
      'rejected',
      'rejected',
      'fulfilled',
    ]);
    expect(await records.latest.read(outcome)).toBe('first');
    for (const path of [proposal, 'beside'])
      expect(await records.latest.entry(path)).toBeUndefined();
  });

  it('holds routine writes when the budget is spent, and lets a claim past them', async () => {
    const { records, clock, push } = await writer(ALLOWANCE);
    for (const path of ['a', 'a', 'a', 'b']) await records.write('routine', once(path));
    const held = ['c', 'd'].map((path) => records.write('routine', once(path)));
    expect(await records.write('urgent', once('claim'))).toBe(true);
    await nextTurn();
    expect(records.parked).toBe(2);
    expect(await records.latest.entry('c')).toBeUndefined();

    clock.advanceTo(START + 20 * SECOND);
    expect(await Promise.all(held)).toEqual([true, true]);
    expect(push).toHaveBeenCalledTimes(4);
  });

  it('lets a claim past a routine write that is still being built', async () => {
    const repository = memoryRepository();
    await commitFiles(repository, { 'README.md': 'ops' });
    const records = await Records.open(repository, new SimulatedClock(0), new Budget(UNLIMITED));
    const draft = (name) => [{ message: { subject: name }, files: { [name]: name } }];
    let finish;
    const slow = new Promise((resolve) => (finish = resolve));
    const storm = records.write('routine', () => slow.then(() => draft('storm')));
    await records.write('urgent', async () => draft('claim'));
    finish();
    await storm;
    expect([await records.latest.read('claim'), await records.latest.read('storm')]).toEqual([
      'claim',
      'storm',
    ]);
  });

  it('gets no new burst by restarting', async () => {
    const [allowance, state] = [{ perMinute: 6, burst: 2, reserve: 0 }, stateInMemory()];
    const first = await savedBudget(allowance, state, 0);
    expect([first.take('urgent', 0), first.take('urgent', 0)]).toEqual(['taken', 'taken']);
    await new Promise(setImmediate);
    expect((await savedBudget(allowance, state, 0)).take('urgent', 0)).toBe(10_000);
  });

  it('owes no more for restarting with its clock set back', async () => {
    const state = stateInMemory();
    (await savedBudget(ALLOWANCE, state, START)).take('routine', START);
    await nextTurn();
    const earlier = START - 60 * MINUTE;
    const budget = await savedBudget(ALLOWANCE, state, earlier);
    expect([budget.take('routine', earlier), budget.take('routine', earlier)]).toEqual([
      'taken',
      earlier + 10 * SECOND,
    ]);
  });

  it('does not keep a stopping process waiting for the budget', async () => {
    const { records } = await writer(ALLOWANCE);
    for (const path of ['a', 'b']) await records.write('routine', once(path));
    const held = records.write('routine', once('c'));
    await nextTurn();
    records.close();
    await expect(held).rejects.toThrow('stopping');
  });
});

describe('writes that wait together', () => {
  async function logged() {
    const { records } = await writer();
    const pushes = [];
    records.onPushed = (commits) => pushes.push(commits.map(({ message }) => message.subject));
    const write = (severity, name, meanwhile) =>
      records.write(severity, async () => {
        meanwhile?.();
        return [{ message: { subject: name }, files: { [name]: '' } }];
      });
    return { pushes, write };
  }

  it('stop being built when a more severe one comes', async () => {
    const { pushes, write } = await logged();
    await Promise.all([
      write('info', 'a', () => void write('critical', 'severe')),
      write('info', 'b'),
    ]);
    expect(pushes).toEqual([['a'], ['severe'], ['b']]);
  });

  it('starve none', async () => {
    const { pushes, write } = await logged();
    const chain = (n) => write('critical', `severe${n}`, () => n < 20 && void chain(n + 1));
    await Promise.all([write('info', 'noise'), chain(0)]);
    expect(pushes.findIndex((names) => names.includes('noise'))).toBe(MAX_PASSED_OVER);
  });
});

describe('the budget', () => {
  it('keeps to its rate, leaves the reserve after routine work, and is right about when to return', () => {
    const ask = fc.tuple(fc.constantFrom('routine', 'urgent'), fc.nat(12 * SECOND));
    fc.assert(
      fc.property(fc.array(ask, { size: 'medium' }), (asks) => {
        const history = [];
        const replay = () => {
          const budget = new Budget(ALLOWANCE);
          for (const [priority, at] of history) budget.take(priority, at);
          return budget;
        };
        let now = START;
        for (const [priority, gap] of asks) {
          const answer = replay().take(priority, (now += gap));
          if (answer !== 'taken') {
            expect([answer - 1, answer].map((at) => replay().take(priority, at))).toEqual([
              answer,
              'taken',
            ]);
            continue;
          }
          history.push([priority, now]);
          const lastMinute = history.filter(([, at]) => at >= now - MINUTE);
          expect(lastMinute.length).toBeLessThanOrEqual(ALLOWANCE.burst + ALLOWANCE.perMinute);
          if (priority === 'routine') expect(replay().take('urgent', now)).toBe('taken');
        }
      }),
    );
  });
});
