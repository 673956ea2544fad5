import { stringify } from 'yaml';

/**
 * Once any child route matches, Alertmanager skips the default receiver, and Pullcord's matches
 * everything. So the user's routes move under a second catch-all, which inherits that receiver.
 */
export function alertmanagerSnippet(url: string, tokenFile: string): string {
  return `route:
  routes:
    - receiver: pullcord
      continue: true
    - routes: # Keep this line, and move all of your existing routes under it, unchanged.
receivers:
  - name: pullcord
    webhook_configs:
      - url: ${url}/alerts/alertmanager
        send_resolved: true
        http_config:
          authorization:
            credentials_file: ${stringify(tokenFile, { lineWidth: 0, blockQuote: false })}`;
}

export function alertmanagerAdvice(port: number, tokenFile: string): string {
  return `Merge this into Alertmanager's config. Pullcord then gets every alert, and you still get yours.

${alertmanagerSnippet(`http://127.0.0.1:${port}`, tokenFile)}
If Alertmanager runs elsewhere or as another user, change the address and give it a copy of the
token. Pullcord makes that file by its first start, unless PULLCORD_ALERT_TOKEN is set.`;
}
