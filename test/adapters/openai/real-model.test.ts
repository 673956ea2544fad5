import { describe, expect, test } from 'vitest';
import { fewestTokens } from '../../../src/adapters/openai/cut-prompt.ts';
import { openAiModel } from '../../../src/adapters/openai/model.ts';
import { inOrder } from '../../support/model-server.ts';
import { LEAK, modelWorld } from '../../support/model-world.ts';

const url = process.env.TEST_MODEL_URL;

describe.runIf(url)('a real server', () => {
  test("is not thought to cut an investigation's prompts, cached or not", async () => {
    const graph = { tool: 'graph', arguments: { service: 'search' } };
    const world = await modelWorld('openai', inOrder(graph, LEAK));
    await world.leak();
    await world.until(() => world.server.requests.length >= 2, '10m');
    const prompts = world.server.requests.slice(0, 2).map(({ system, turns }) => ({
      system,
      turns: turns.map((text, index) => ({ role: index % 2 ? 'model' : 'user', text })),
    }));
    const counted = [];
    async function noting(input, init) {
      const response = await fetch(input, init);
      counted.push((await response.clone().json()).usage);
      return response;
    }
    const model = openAiModel(process.env.TEST_MODEL ?? 'any', { url, fetch: noting });
    for (const prompt of [...prompts, ...prompts]) {
      await model.reply(prompt, { maxTokens: 8, signal: new AbortController().signal });
      expect(counted.at(-1).prompt_tokens).toBeGreaterThan(fewestTokens(prompt));
    }
    expect(counted).toHaveLength(4);
  }, 600_000);
});
