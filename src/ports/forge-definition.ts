import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Option } from 'commander';
import type { Account } from '../core/api/v1/fields.ts';
import type { Allowance } from '../core/base/budget.ts';
import type { Duration } from '../core/base/time.ts';
import type { Config } from '../core/config/config.ts';
import type { Finding } from '../present/findings.ts';
import type { Board, Forge, Reviewer } from './forge.ts';
import type { LocalState } from './local-state.ts';
import type { Log } from './log.ts';
import type { ManifestWriter } from './manifest-writer.ts';
import type { Repository } from './repository.ts';

/** Where the operations repository is, and where this machine keeps what stays out of git. */
export interface Workspace {
  dir: string;
  state: string;
  /** The address or path of `origin`, as it was written. It may hold a token, so it is never shown. */
  remote: string;
}

/**
 * All that the rest of Pullcord knows of a forge. Every command loads every definition, so each of
 * its functions imports what it needs when it is called.
 */
export interface ForgeDefinition {
  /** As in `pullcord setup NAME` and `pullcord init --NAME`. */
  name: string;
  /** As messages call it. */
  title: string;
  /** One sentence, for the manual. */
  description: string;
  /** A server, which vouches for who did what. Without one, pull requests are reviewed from the terminal. */
  hosted: boolean;
  /** The environment variables that only this forge reads, each with a sentence for the manual. */
  variables: Record<string, string>;
  recognises(workspace: Workspace): boolean;

  /** As Pullcord's own account, with its clones in the folder `clones`. Needs no network until `connect`. */
  forServer(
    workspace: Workspace,
    options: { clones: string; log: Log; changed: () => void },
  ): Promise<ServerAccess>;
  /** As the person at the terminal. A clone has one writer, so each command names its own `gitdir`. */
  forTerminal(workspace: Workspace, gitdir: string): Promise<TerminalAccess>;
  /** Connects only when asked, so that a fault is one finding. Its clones go in `scratch`. */
  forDoctor(workspace: Workspace, scratch: string): Promise<DoctorAccess>;

  init: {
    options: Option[];
    /** Writes a new operations repository in `dir`, and gives what to tell the person. */
    run(dir: string, options: InitOptions): Promise<string>;
  };
  /** Left out, the forge needs no `pullcord setup`. */
  setup?: {
    description: string;
    example: string;
    options: Option[];
    /** Does whatever is not done yet, and reports the result as doctor would. */
    run(workspace: Workspace, options: { say: (text: string) => void }): Promise<Finding[]>;
  };
}

/** What `pullcord init` gives every forge, beside the values of the forge's own options. */
export interface InitOptions {
  owners?: string[];
  solo?: boolean;
  /** The kubeconfig's current context, if there is one. */
  currentContext(): Promise<string | undefined>;
}

/** Where a forge tells `pullcord run` that something has changed. */
export interface ForgeWebhook {
  path: string;
  /** The largest delivery that the forge sends. */
  maxBytes: number;
  /** Checks the signature of `body`, and answers. */
  handle(request: IncomingMessage, response: ServerResponse, body: Buffer): Promise<void>;
}

export interface ServerAccess {
  webhook?: ForgeWebhook;
  connect(state: LocalState): Promise<{
    repository: Repository;
    /** The repository's address, with no credentials in it. */
    origin: string;
    forge: Forge | (Forge & Board);
    manifests: ManifestWriter;
    pushes: Allowance;
    pollInterval: Duration;
  }>;
}

export interface TerminalAccess {
  repository: Repository;
  forge: Forge;
  /** Only on a hosted forge. */
  board?: Board;
  /** Only on one that is not hosted. */
  reviewer?: Reviewer;
  /** A bot's account, if the person has not signed in. `signInAdvice` then says how to. */
  operator(): Promise<Account>;
  signInAdvice?: string;
  manifests(clones: string): ManifestWriter;
}

/** A file's text on the default branch. */
export type Read = (path: string) => Promise<string | undefined>;

export interface DoctorAccess {
  repository(): Promise<Repository>;
  /** As `pullcord run` would reach them. */
  manifests: ManifestWriter;
  /** What to do when the default branch cannot be read, and what else to check when a manifest repository cannot. */
  advice: { repository: string; manifests?: string };
  /** The forge's own checks. `config` is absent when none is valid, and `read` when the branch cannot be read. */
  check(rules: { config?: Config; read?: Read }): Promise<Finding[]>;
}
