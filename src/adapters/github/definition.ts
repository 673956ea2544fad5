import { Option } from 'commander';
import { parsePort } from '../../commands/shared/options.ts';
import type { ForgeDefinition } from '../../ports/forge-definition.ts';

export const github: ForgeDefinition = {
  name: 'github',
  title: 'GitHub',
  description:
    'GitHub and GitHub Enterprise, where Pullcord is an App and rulesets require its checks.',
  hosted: true,
  variables: {
    GH_TOKEN:
      'Your own token on github.com or ghe.com, for `setup github`, `doctor` and the terminal commands. Writing rulesets takes the `repo` scope, or Administration: write.',
    GITHUB_TOKEN: 'Read when `GH_TOKEN` is not set.',
    GH_ENTERPRISE_TOKEN: 'Your own token on any other host, which is never sent `GH_TOKEN`.',
    GITHUB_ENTERPRISE_TOKEN: 'Read when `GH_ENTERPRISE_TOKEN` is not set.',
    PULLCORD_APP_ID: "The App's id, in place of `github-app.json` in the state folder.",
    PULLCORD_PRIVATE_KEY: "The App's key as PEM text, in which `\\n` may stand for a line break.",
    PULLCORD_WEBHOOK_SECRET: "The secret of the App's webhook. Without one, Pullcord polls.",
    PULLCORD_GITHUB_API:
      "The API's address. On an Enterprise Server it is `https://HOST/api/v3` by default.",
    PULLCORD_TOKEN: "The job's token, which action.yml gives to the Action.",
    GITHUB_API_URL: "The API's address, which the runner gives to the Action.",
  },
  // An Enterprise Server can have any address.
  recognises: () => true,

  forServer: async (...args) => (await import('./access.ts')).serverAccess(...args),
  forTerminal: async (...args) => (await import('./access.ts')).terminalAccess(...args),
  forDoctor: async (...args) => (await import('./setup/doctor.ts')).doctorAccess(...args),

  init: {
    options: [
      new Option(
        '--action <OWNER/NAME@REF>',
        'the Action that the workflow runs (default: this release; a checkout writes no workflow)',
      ),
    ],
    run: async (...args) => (await import('./setup/init.ts')).initGitHub(...args),
  },
  setup: {
    description:
      "Create the GitHub App and, with an admin's token in GH_TOKEN, the rulesets. Safe to run again.",
    example: 'setup github --webhook-url https://pullcord.example.com',
    options: [
      new Option(
        '--webhook-url <url>',
        'where GitHub reaches pullcord run (default: none, and it polls)',
      ),
      new Option('--port <number>', 'the loopback port for the browser; 0 takes any free one')
        .argParser(parsePort)
        .default(0),
    ],
    run: async (...args) => (await import('./setup/setup.ts')).setUpGitHub(...args),
  },
};
