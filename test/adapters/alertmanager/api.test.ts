import { expect, it, onTestFinished, vi } from 'vitest';
import { connectAlertmanager } from '../../../src/adapters/alertmanager/api.ts';

it('names the server whose answer holds too many values', async () => {
  const answer = async () => new Response('['.repeat(3_500_001));
  const fetch = vi.spyOn(globalThis, 'fetch').mockImplementation(answer);
  onTestFinished(() => fetch.mockRestore());
  await expect(connectAlertmanager('http://alerts.example.test').read()).rejects.toThrow(
    'The request to Alertmanager at http://alerts.example.test failed: The JSON holds more than',
  );
});
