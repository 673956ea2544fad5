import { describe, expect, it } from 'vitest';
import { stateInMemory } from '../../src/adapters/memory/local-state.ts';
import { SimulatedClock } from '../../src/adapters/simulated/clock.ts';
import { toInstant } from '../../src/core/base/time.ts';
import { openOutbox } from '../../src/runtime/outbox.ts';
import { START } from '../support/world.ts';

describe('a critical notice', () => {
  it('is sent next, though noise was posted before it', async () => {
    const sent = [];
    const post = (id, severity) =>
      outbox.post({ id, severity, at: toInstant(START) }, [{ name: 'team' }]);
    async function send(_route, { id }) {
      if (sent.push(id) === 1) await post('urgent', 'critical');
    }
    const outbox = openOutbox(stateInMemory(), { send }, new SimulatedClock(START), () => {});
    for (const id of 'abc') await post(id, 'info');
    await outbox.sender.step('team');
    expect(sent).toEqual(['a', 'urgent', 'b', 'c']);
  });
});

describe("an incident's notices", () => {
  it('keep their order, though a later one is more severe', async () => {
    const sent = [];
    const send = async (_route, { id }) => void sent.push(id);
    const outbox = openOutbox(stateInMemory(), { send }, new SimulatedClock(START), () => {});
    const post = (id, incident, severity) =>
      outbox.post({ id, incident, severity, at: toInstant(START) }, [{ name: 'team' }]);
    await post('other', 'ads', 'warning');
    await post('call', 'cart', 'warning');
    await post('end', 'cart', 'critical');
    await outbox.sender.step('team');
    expect(sent).toEqual(['call', 'end', 'other']);
  });
});
