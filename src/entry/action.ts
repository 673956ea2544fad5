import { runAction } from '../adapters/github/action/run.ts';
import { systemClock as clock } from '../adapters/system/clock.ts';
import { useProxies } from './proxies.ts';

await useProxies();
process.exitCode = await runAction(process.env, { clock }, console.log);
