import { expect } from 'vitest';
import { loadConfig } from '../../src/core/config/load.ts';
import { reasonsOf } from '../../src/core/govern/decision.ts';
import { draftAtBasis, gatherCase, gatherPull } from '../../src/store/case.ts';
import { localWorld, shopFiles, START } from './world.ts';

export const BOT = { id: '1', login: 'pullcord[bot]', bot: true };

/** The shop's rules for a team, rather than for one operator. */
export function rulesWith({ policy, ...rest } = {}) {
  const files = shopFiles({ ...rest, policy: { singleOperator: false, ...policy } });
  return loadConfig(new Map(Object.entries(files)));
}

export function member(login, fields = {}) {
  const account = { id: `id-${login}`, login, bot: false };
  return { ...account, canWrite: true, verified: true, teams: [], ...fields };
}

export function reviewBy(by, state = 'approved', fields = {}) {
  return {
    by: typeof by === 'string' ? member(by) : by,
    state,
    at: START,
    current: true,
    ...fields,
  };
}

export const rulesBroken = (decision) => reasonsOf(decision).map(({ rule }) => rule);

/**
 * What the real stages make of some trouble: the case that governance is given, approved once, and
 * the pitch that the pull request is written from.
 */
export async function offerFor(service, trouble, options = {}) {
  const policy = { singleOperator: false, ...options.policy };
  const world = await localWorld({ ...options, policy, atEnd: () => undefined });
  await world.pass('20m');
  await trouble(world);
  const pull = await world.pull(service);
  await world.stop();

  const base = world.app.records.latest;
  const facts = await gatherCase(
    base,
    await gatherPull(world.forge, base, pull),
    world.clock.now(),
  );
  const [incident] = facts.incidents;
  const attempt = incident.attempts.at(-1);
  return {
    pull,
    facts: { ...facts, consent: { author: BOT, reviews: [reviewBy('reviewer')] } },
    pitch: {
      incident,
      diagnosis: attempt.diagnosis,
      proposal: await draftAtBasis(base, incident, attempt),
      config: facts.rules.config,
      policy: facts.rules.config.policies.get('production'),
    },
  };
}

export const overload = ({ shop }) => shop.setLoad('catalog', 2.4);

/** Scales catalog, and waits for its incident to close. */
export async function fixedOverload(options = {}) {
  const world = await localWorld(options);
  world.shop.setLoad('catalog', 2.4);
  await world.merge('catalog');
  await world.until(async () => (await world.incident('catalog')).resolution);
  world.shop.setLoad('catalog', 0.8);
  expect(await world.replicas('catalog')).toBe(4);
  return world;
}
