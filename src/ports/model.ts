import type { NoAnswer } from '../core/api/v1/usage.ts';
import type { ModelChoice, Task } from '../core/config/models.ts';

export interface Turn {
  role: 'user' | 'model';
  text: string;
}

export interface Prompt {
  system: string;
  /** They alternate, and begin and end with the user's. */
  turns: Turn[];
}

export interface Reply {
  /** Empty after a slip of the model's, which asking again may put right. */
  text: string;
  /** For the prompt, the thinking and the reply together, if the server says. */
  tokens?: number;
}

/** Plain chat text in and out, which every model can do. It never retries a failure. */
export interface Model {
  reply(prompt: Prompt, options: { maxTokens: number; signal: AbortSignal }): Promise<Reply>;
}

export interface Models {
  /** Throws a UserError if the environment lacks its key or its address. */
  connect(choice: ModelChoice): Promise<Model>;
  /** The prompt that comes with Pullcord. */
  shippedPrompt(task: Task): Promise<string>;
}

export class ModelFailure extends Error {
  readonly code: NoAnswer['code'];

  constructor(code: NoAnswer['code'], reason: string) {
    super(reason);
    this.code = code;
  }

  /** `said` is the server's own explanation. */
  static ofStatus(status: number, said: string): ModelFailure {
    const code = status === 429 || status === 402 ? 'quota' : 'unavailable';
    return new ModelFailure(code, `the server answered ${status}${said && `: ${said}`}`);
  }
}
