import { systemClock as clock } from '../adapters/system/clock.ts';
import { runAction } from './action/run.ts';
import { useProxies } from './proxies.ts';

await useProxies();
process.exitCode = await runAction(process.env, { clock }, console.log);
