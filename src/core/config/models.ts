import { z } from 'zod';
import { duration, Name } from '../base/fields.ts';
import { DAY, HOUR, SECOND } from '../base/time.ts';
import { section } from './fields.ts';

// Nothing here is an address, a program or the name of a variable. Those come from the environment,
// so that no change to a file in git can send a key or the evidence somewhere new.

/** It becomes part of a URL's path, which it must not be able to leave. */
const GeminiName = z
  .string()
  .regex(/^[a-z0-9][\w.-]{0,99}$/i, "write a model's name, such as gemini-flash-latest");

const ServedName = z
  .string()
  .regex(
    /^[\w/][\w.:/@+-]{0,199}$/,
    'write the name that the server knows it by, such as qwen3:8b',
  );

export const ModelChoice = z
  .discriminatedUnion('provider', [
    z.strictObject({
      provider: z.literal('gemini'),
      name: GeminiName.default('gemini-flash-latest').describe('The name of a Gemini model.'),
    }),
    z.strictObject({
      provider: z.literal('openai'),
      name: ServedName.describe('The name that any OpenAI-compatible server knows it by.'),
    }),
  ])
  .meta({ title: 'Model' });
export type ModelChoice = z.infer<typeof ModelChoice>;

export const TASKS = ['diagnose', 'check', 'ask'] as const;
export type Task = (typeof TASKS)[number];

export const ModelSettings = z
  .strictObject({
    diagnose: ModelChoice.optional().describe(
      'It investigates each incident, starting from the built-in ranking.',
    ),
    check: ModelChoice.optional().describe(
      'It reads only the chosen cause and its evidence, and may throw the cause out.',
    ),
    ask: ModelChoice.optional().describe(
      'It answers `pullcord ask`. By default, the model that diagnoses does.',
    ),
    limits: section('What models may use. A step is one request. The counts survive a restart.', {
      incident: section('For all the diagnoses of one incident, or one terminal command.', {
        steps: z.int().min(1).max(100).default(16),
        time: duration(SECOND, HOUR).prefault('2m'),
        tokens: z.int().min(1000).default(200_000),
      }),
      day: section('For one UTC day in one environment. Terminal commands do not count.', {
        steps: z.int().min(1).default(400),
        time: duration(SECOND, 7 * DAY).prefault('1h'),
        tokens: z.int().min(1000).default(4_000_000),
      }),
    }),
  })
  .refine(({ check, diagnose }) => !check || diagnose, {
    path: ['check'],
    error: 'name a model under diagnose too, since that is what the check looks at',
  });
export type ModelSettings = z.infer<typeof ModelSettings>;

export function modelFor(settings: ModelSettings, task: Task): ModelChoice | undefined {
  return task === 'ask' ? (settings.ask ?? settings.diagnose) : settings[task];
}

export function labelOf({ provider, name }: ModelChoice): string {
  return `${provider}:${name}`;
}

export const McpServers = z.record(
  Name,
  z.strictObject({
    readOnlyTools: z
      .array(z.string().regex(/^[\w./-]{1,128}$/, "write a tool's whole name, with no wildcard"))
      .min(1)
      .max(20)
      .describe('Only these are ever called. What a server says of its own tools is ignored.'),
  }),
);
