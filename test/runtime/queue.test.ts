import { setImmediate as nextTurn } from 'node:timers/promises';
import { describe, expect, it, vi } from 'vitest';
import { SimulatedClock } from '../../src/adapters/simulated/clock.ts';
import { Throttled, UserError } from '../../src/core/base/errors.ts';
import { MAX_PASSED_OVER } from '../../src/core/base/severity.ts';
import { SECOND } from '../../src/core/base/time.ts';
import { lead } from '../../src/runtime/leader.ts';
import { DONE, Queue, waitUntil } from '../../src/runtime/queue.ts';

/** `steps` lists each step as `key@second`. */
function queueOf(step, concurrency = 1) {
  const [clock, steps] = [new SimulatedClock(0), []];
  const log = { info: vi.fn(), warn: vi.fn(), error: vi.fn() };
  const queue = new Queue(clock, log);
  const controller = {
    name: 'stage',
    concurrency,
    async step(key) {
      steps.push(`${key}@${clock.now() / SECOND}`);
      return step(steps.length, clock.now());
    },
  };
  async function add(...keys) {
    for (const key of keys) queue.add(controller, key);
    await nextTurn();
  }
  async function runTo(second) {
    while ((clock.nextWake() ?? Infinity) <= second * SECOND) {
      clock.advanceTo(clock.nextWake());
      await nextTurn();
    }
    clock.advanceTo(second * SECOND);
  }
  return { queue, controller, steps, log, add, runTo };
}

function gate() {
  let open;
  const opened = new Promise((resolve) => (open = () => resolve(DONE)));
  return { opened, open: () => (open(), nextTurn()) };
}

describe('the queue', () => {
  it('steps a key once at a time, and once more for however many adds came meanwhile', async () => {
    const { opened, open } = gate();
    const { steps, add } = queueOf(() => opened, 2);
    await add('a', 'a', 'a', 'b', 'c', 'c');
    expect(steps).toEqual(['a@0', 'b@0']);
    await open();
    expect(steps.toSorted()).toEqual(['a@0', 'a@0', 'b@0', 'c@0']);
  });

  it('keeps places for more severe keys while noise fills its own', async () => {
    const { opened, open } = gate();
    const { queue, controller, steps, add } = queueOf(() => opened, 2);
    for (const key of 'abcd') queue.add(controller, key, 'info');
    queue.add(controller, 'grave', 'critical');
    queue.add(controller, 'd', 'warning');
    await add();
    expect(steps).toEqual(['a@0', 'b@0', 'grave@0', 'd@0']);
    await open();
    expect(steps.slice(4)).toEqual(['c@0']);
  });

  it('takes the most severe key next where steps may not overlap, and starves none', async () => {
    const { opened, open } = gate();
    const { queue, controller, steps, add } = queueOf(() => opened);
    for (const key of ['first', 'noise']) queue.add(controller, key, 'info');
    for (let n = 0; n < 20; n++) queue.add(controller, `grave${n}`, 'critical');
    await add();
    expect(steps).toEqual(['first@0']);
    await open();
    expect(steps.indexOf('noise@0')).toBe(1 + MAX_PASSED_OVER);
  });

  it('waits until the time asked for, unless the key is added sooner', async () => {
    const { steps, add, runTo } = queueOf((count, now) =>
      waitUntil(count < 3 ? now + 10 * SECOND : Infinity),
    );
    await add('a');
    await runTo(4);
    await add('a');
    await runTo(100);
    expect(steps).toEqual(['a@0', 'a@4', 'a@14']);
  });

  it('backs off from a failure up to a minute, and logs it once', async () => {
    const { queue, steps, log, add, runTo } = queueOf((count) =>
      count < 9 ? Promise.reject(new Error('down')) : DONE,
    );
    await add('a');
    await runTo(100);
    expect(queue.stalled).toMatchObject([
      { controller: 'stage', key: 'a', reason: 'down', since: 0 },
    ]);
    await runTo(1000);
    expect(steps).toEqual([0, 1, 3, 7, 15, 31, 63, 123, 183].map((second) => `a@${second}`));
    expect(log.error).toHaveBeenCalledTimes(1);
    expect(queue.stalled).toEqual([]);
  });

  it.each([
    ['each minute at what a person must fix', new UserError('bad config'), ['a@0', 'a@60']],
    ['no sooner than a throttle allows', new Throttled('slow down', 90 * SECOND), ['a@0', 'a@90']],
  ])('looks again %s', async (_name, error, expected) => {
    const { queue, steps, add, runTo } = queueOf(() => Promise.reject(error));
    await add('a');
    await runTo(90 + 0.5);
    expect(steps).toEqual(expected);
    expect(queue.stalled).toMatchObject([{ reason: error.message }]);
  });

  it('logs a refusal, and does not try again', async () => {
    const { queue, steps, log, add, runTo } = queueOf(() => ({
      kind: 'refused',
      reason: 'frozen',
    }));
    await add('a');
    await runTo(1000);
    expect([steps, queue.stalled]).toEqual([['a@0'], []]);
    expect(log.warn).toHaveBeenCalledWith(expect.objectContaining({ reason: 'frozen' }), 'refused');
  });

  it('lets a step end when it is stopped, and starts no other', async () => {
    const { opened, open } = gate();
    const { queue, steps, add } = queueOf(() => opened);
    await add('a', 'b');
    const stopped = vi.fn();
    void queue.stop().then(stopped);
    await add('c');
    expect(stopped).not.toHaveBeenCalled();
    await open();
    expect(stopped).toHaveBeenCalled();
    expect(steps).toEqual(['a@0']);
  });
});

it.each([
  [true, 3],
  [false, 1],
])(
  'after a step outlasts the Lease, with seesThrough %s, a key has %i steps',
  async (seesThrough, steps) => {
    const clock = new SimulatedClock(0);
    const { election, whileLeading } = lead(
      { clock, log: { info() {} } },
      { hold: async () => true },
      () => {},
    );
    await election.step('');
    let stepped = 0;
    const { step } = whileLeading({
      seesThrough,
      async step() {
        clock.advanceTo(60_000);
        return ++stepped === 2 ? waitUntil(0) : DONE;
      },
    });
    for (const key of ['begun', 'other', 'begun', 'begun', 'begun']) await step(key);
    expect(stepped).toBe(steps);
  },
);
