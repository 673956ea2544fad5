import { UserError } from '../../core/base/errors.ts';

/** Every environment variable that Pullcord reads, but for each forge's own. The manual lists them from here. */
export const VARIABLES: Record<string, string> = {
  PULLCORD_REPOSITORY:
    "The operations repository's address, in place of `origin`. With `PULLCORD_STATE`, no clone is needed.",
  PULLCORD_STATE:
    'The folder for credentials, the spool, the journal and clones. The default is `.git/pullcord`.',
  PULLCORD_ALERT_TOKEN:
    'The token that senders of alerts give. The default is a random one, kept in the state folder as `alert-token`.',
  PULLCORD_JOURNAL_KEY:
    'The key of the hashes that stand for passwords in records. Replicas must share it. The default is a random one, kept in the state folder as `journal-key`.',
  PULLCORD_ACCEPT_RULES: 'A commit whose rules are put in force with no review.',
  PULLCORD_DEBUG: 'If it is set, an error is printed with its stack.',
  KUBECONFIG: 'The kubeconfig files, as for kubectl.',
  PULLCORD_CONTEXT: "In a pod, the context that means the pod's own cluster. The chart sets it.",
  PULLCORD_PROMETHEUS_TOKEN: 'A bearer token for Prometheus.',
  PULLCORD_PROMETHEUS_AUTHORIZATION: 'The whole header, which is used in place of the token.',
  PULLCORD_ALERTMANAGER_TOKEN: 'A bearer token for Alertmanager.',
  PULLCORD_ALERTMANAGER_AUTHORIZATION: 'The whole header, which is used in place of the token.',
  PULLCORD_LOKI_AUTHORIZATION: 'The whole Authorization header for Loki.',
  PULLCORD_ELASTICSEARCH_AUTHORIZATION: 'The whole Authorization header for Elasticsearch.',
  PULLCORD_LOG_ROOT: 'The folder that log files must be in. Without it, none is read.',
  'PULLCORD_NOTIFY_<NAME>': "A route's address: `on-call` reads `PULLCORD_NOTIFY_ON_CALL`.",
  PULLCORD_GEMINI_KEY: 'The key for Gemini. `GEMINI_API_KEY` is ignored.',
  PULLCORD_GEMINI_URL: "An address to use in place of Google's.",
  PULLCORD_OPENAI_URL: 'The address of an OpenAI-compatible server. There is no default.',
  PULLCORD_OPENAI_KEY: "That server's key, if it needs one. `OPENAI_*` variables are ignored.",
  'PULLCORD_MCP_<NAME>_URL': "An MCP server's address: `team-wiki` reads `…_MCP_TEAM_WIKI_URL`.",
  'PULLCORD_MCP_<NAME>_TOKEN': 'A bearer token for that server, if it needs one.',
  OTEL_EXPORTER_OTLP_ENDPOINT: 'A collector, which is sent one span for each step.',
  OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: 'The full address for spans, in place of that one.',
  HTTPS_PROXY: 'The proxy for `https://` addresses.',
  HTTP_PROXY: 'The proxy for `http://` addresses.',
  NO_PROXY: 'The domains, addresses and CIDR ranges to reach directly, separated by commas.',
  NODE_EXTRA_CA_CERTS: 'A PEM file of more certificate authorities to trust.',
};

export function setting(name: string): string | undefined {
  return process.env[name]?.trim() || undefined;
}

export type Setting = typeof setting;

export function addressIn(setting: Setting, variable: string): string | undefined {
  const text = setting(variable);
  if (text === undefined) return undefined;
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password)
    throw new UserError(
      `Set ${variable} to an http:// or https:// address with no password in it.`,
    );
  return text;
}

export function keyIn(setting: Setting, variable: string): string | undefined {
  const key = setting(variable);
  // The error for a header that cannot be sent would quote it.
  if (key !== undefined && !/^[!-~]+$/.test(key))
    throw new UserError(
      `${variable} has a space, a line break or another character that no key has.`,
    );
  return key;
}
