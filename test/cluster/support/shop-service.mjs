// Every service of the test shop runs this program, inside the cluster.
import { createServer, get } from 'node:http';
import { env, exit, stderr } from 'node:process';
import { setInterval, setTimeout } from 'node:timers';
import { URL } from 'node:url';

const PORT = 8080;
const TICK_MS = 100;
const JOB_MS = 2000;

if (env.CRASH) exit(1);

const answered = { 200: 0, 500: 0 };
const jobs = new Set();
/** For each service, how many replicas' worth of work to keep queued there. */
const loads = JSON.parse(env.LOADS ?? '{}');

/** True for that share of calls, evenly spread, so that a short window shows the exact ratio. */
function share(ratio) {
  let owed = 0;
  return () => {
    owed += Number(ratio ?? 0);
    if (owed < 1) return false;
    owed -= 1;
    return true;
  };
}
const fails = share(env.FAIL_RATE);
const passesOn = share(env.PASS_ON);

/** A connection for each call, because a Service balances connections and not requests. */
function call(service, path) {
  const host = env[`${service.toUpperCase()}_SERVICE_HOST`];
  return new Promise((resolve) => {
    const request = get({ host, port: PORT, path, agent: false, timeout: 1000 }, (response) => {
      resolve(response.resume().statusCode === 200);
    });
    request.on('timeout', () => request.destroy()).on('error', () => resolve(false));
  });
}

const routes = {
  async '/'() {
    const served = !env.CALLS || (await call(env.CALLS, '/'));
    const code = fails() || (!served && passesOn()) ? 500 : 200;
    answered[code] += 1;
    if (code === 500 && env.COMPLAINT) stderr.write(`ERROR ${env.COMPLAINT}\n`);
    return { code };
  },
  '/ready': () => ({}),
  '/work'(query) {
    const job = { size: Number(query.get('size')) };
    jobs.add(job);
    setTimeout(() => jobs.delete(job), JOB_MS);
    return {};
  },
  '/load'(query) {
    loads[query.get('service')] = Number(query.get('load'));
    return {};
  },
  '/metrics': () => ({
    body: [
      '# TYPE http_requests_total counter',
      ...Object.entries(answered).map(([code, n]) => `http_requests_total{code="${code}"} ${n}`),
      '# TYPE queued_work gauge',
      `queued_work ${[...jobs].reduce((sum, job) => sum + job.size, 0)}\n`,
    ].join('\n'),
  }),
};

createServer(async (request, response) => {
  const url = new URL(request.url, 'http://service');
  const route = routes[url.pathname] ?? (() => ({ code: 404 }));
  const { code = 200, body = '' } = await route(url.searchParams);
  response.writeHead(code, { 'Content-Type': 'text/plain; version=0.0.4' }).end(body);
}).listen(PORT);

if (env.LOADS) {
  let last = Date.now();
  setInterval(() => {
    // Jobs are sized by the time that really passed, so a busy host does not thin the load.
    const elapsed = Math.min(Date.now() - last, JOB_MS);
    last = Date.now();
    call('frontend', '/');
    for (const [service, load] of Object.entries(loads)) {
      if (load > 0) call(service, `/work?size=${(load * elapsed) / JOB_MS}`);
    }
  }, TICK_MS);
}
