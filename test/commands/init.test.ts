import { execFileSync, spawnSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeEach, describe, expect, it } from 'vitest';
import { parse, stringify } from 'yaml';
import { alertmanagerSnippet } from '../../src/present/starter.ts';
import { freshMachine } from '../support/operator.ts';
let home;

beforeEach(() => {
  home = freshMachine();
});

describe.skipIf(spawnSync('amtool', ['--version']).error)('the snippet, by amtool', () => {
  const routes = [
    { matchers: ['team="data"'], receiver: 'data', continue: true },
    { matchers: ['severity="critical"'], receiver: 'pager' },
  ];

  it.each([
    [routes, 'severity=info', 'default'],
    [routes, 'severity=critical', 'pager'],
    [routes, 'team=data', 'data'],
    [routes, 'team=data severity=critical', 'data,pager'],
    [null, 'severity=critical', 'default'],
  ])('adds Pullcord and changes no other receiver (%#)', (own, labels, receivers) => {
    const config = parse(alertmanagerSnippet('http://127.0.0.1:9480', join(home, 'a #b: c')));
    config.route.receiver = 'default';
    config.route.routes[1].routes = own;
    config.receivers.push(...['default', 'pager', 'data'].map((name) => ({ name })));
    const file = join(home, 'alertmanager.yml');
    writeFileSync(file, stringify(config));
    const amtool = (...args) =>
      execFileSync('amtool', args, { encoding: 'utf8', stdio: 'pipe' }).trim();
    expect(amtool('check-config', file)).toContain('SUCCESS');
    expect(amtool('config', 'routes', 'test', `--config.file=${file}`, ...labels.split(' '))).toBe(
      `pullcord,${receivers}`,
    );
  });
});
