import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { connectPrometheus } from '../../../src/adapters/prometheus/telemetry.ts';
import { MINUTE, SECOND } from '../../../src/core/base/time.ts';
import { connectEnvironment } from '../../../src/entry/environment.ts';
import { readValues } from '../../../src/runtime/metric-values.ts';
import { serve } from '../../support/log-servers.ts';
import { stepsOf } from '../../support/sources.ts';

const matrix = (values) => ({
  status: 'success',
  data: { resultType: 'matrix', result: [{ metric: {}, values }] },
});

describe('a server that moves a span back to whole steps', () => {
  const HOUR_BEGAN = Date.parse('2026-03-10T03:00:00Z');

  /** Each value is the number of seconds into the hour at which it was evaluated. */
  async function connect(timesOf = stepsOf) {
    const server = await serve((_url, body) => {
      const { start, end, step } = Object.fromEntries(new URLSearchParams(body));
      const times = timesOf({ from: Date.parse(start), to: Date.parse(end), step: parseInt(step) });
      return [200, matrix(times.map((at) => [at / SECOND, String((at - HOUR_BEGAN) / SECOND)]))];
    });
    return { ...server, telemetry: connectPrometheus(server) };
  }
  const chart = (telemetry, now) =>
    readValues(telemetry, 'up', HOUR_BEGAN + now, { points: 3, step: MINUTE });

  it('gives the present value at any moment of a second', async () => {
    const { telemetry } = await connect();
    for (const now of [7000, 7001, 7499, 7501, 7999])
      expect(await readValues(telemetry, 'up', HOUR_BEGAN + now)).toEqual([7]);
  });

  it('gives every point of a chart, and the present as its last', async () => {
    const { telemetry } = await connect();
    expect(await chart(telemetry, 180_000)).toEqual([60, 120, 180]);
    expect(await chart(telemetry, 190_200)).toEqual([60, 120, 190]);
    expect(await chart(telemetry, 239_900)).toEqual([60, 120, 239]);
  });

  it('costs a server that does not neither precision nor a second request', async () => {
    const { telemetry, requests } = await connect(({ from, step, to }) => [from, from + step, to]);
    expect(await chart(telemetry, 190_200)).toEqual([70, 130, 190]);
    expect(requests).toHaveLength(1);
  });
});

describe('a server that many tenants share', () => {
  const SPAN = { from: 0, to: 0, step: SECOND };

  async function connect(variables, settings = {}) {
    onTestFinished(() => vi.unstubAllEnvs());
    for (const [name, value] of Object.entries(variables)) vi.stubEnv(`PULLCORD_${name}`, value);
    const server = await serve(() => [401, 'no org id']);
    const environment = { prometheus: server.url, ...settings };
    return { ...server, ...connectEnvironment('production', async () => environment) };
  }

  it.each([
    [{ PROMETHEUS_TOKEN: 'abc\n' }, 'Bearer abc'],
    [{ PROMETHEUS_TOKEN: 'abc', PROMETHEUS_AUTHORIZATION: 'Basic b25jYWxs\n' }, 'Basic b25jYWxs'],
  ])('is sent the credentials in %j', async (variables, authorization) => {
    const { telemetry, requests } = await connect(variables);
    await expect(telemetry.range('up', SPAN)).rejects.toThrow(/HTTP 401.*its tenant/);
    expect(requests[0].headers.authorization).toBe(authorization);
  });

  it("is sent the tenant of the environment's Prometheus, and of its Alertmanager", async () => {
    const variables = { ALERTMANAGER_AUTHORIZATION: 'Basic b25jYWxs' };
    const { telemetry, alertmanagerAt, url, requests } = await connect(variables, {
      prometheusTenant: 'shop|web',
    });
    await expect(telemetry.range('up', SPAN)).rejects.toThrow();
    await expect(alertmanagerAt(url, { tenant: 'shop' }).read()).rejects.toThrow('its tenant');
    const sent = requests.map(({ headers }) => [headers['x-scope-orgid'], headers.authorization]);
    expect(sent.slice(0, 2)).toEqual([
      ['shop|web', undefined],
      ['shop', 'Basic b25jYWxs'],
    ]);
  });

  it('is sent no header that is malformed, and the error does not quote it', async () => {
    const { telemetry, requests } = await connect({ PROMETHEUS_AUTHORIZATION: 'swordfish' });
    await expect(telemetry.range('up', SPAN)).rejects.toThrow(/^(?!.*swordfish).*with a scheme/);
    expect(requests).toEqual([]);
  });
});
