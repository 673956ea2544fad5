import type { Member, Review } from '../core/api/v1/execution.ts';
import type { Account, Oid } from '../core/api/v1/fields.ts';
import type { Time } from '../core/base/time.ts';
import type { Check } from '../core/govern/decision.ts';

/** A pull request into the default branch. */
export interface PullRequest {
  number: number;
  url: string;
  title: string;
  body: string;
  branch: string;
  head: Oid;
  base: Oid;
  author: Account;
  /** Whether Pullcord opened it. */
  own: boolean;
  state: 'open' | 'closed' | 'merged';
  openedAt: Time;
}

export interface PullDetails {
  merge?: { by: Account; at: Time };
  /** The forge's own rules would not let it merge now. */
  blocked?: boolean;
}

export interface ForgeReview extends Pick<Review, 'state' | 'at'> {
  by: Account;
  /** Unknown once the reviewed commit is gone. */
  commit?: Oid;
}

/** What governance asks of a forge. */
export interface PullReader {
  pull(number: number): Promise<(PullRequest & PullDetails) | undefined>;
  /** The commit that the pull request's changes are measured from. Its head can be read afterwards. */
  mergeBase(pull: PullRequest): Promise<Oid>;
  /** Oldest first. */
  reviews(number: number): Promise<ForgeReview[]>;
  member(account: Account, teams: string[]): Promise<Member>;
}

export interface PullFinder {
  openPulls(): Promise<PullRequest[]>;
  /** Pullcord's own pull request from a branch: one that was merged, or else the newest. */
  pullFrom(branch: string): Promise<PullRequest | undefined>;
  /**
   * The merged pull requests that brought in a commit which has been fetched, by any merge method.
   * A merge is known as soon as `pull` shows it, which can be a moment after the branch has moved.
   */
  pullsThatMerged(commit: Oid): Promise<number[]>;
}

export interface PullWriter {
  open(pull: Pick<PullRequest, 'branch' | 'title' | 'body'>): Promise<PullRequest>;
  update(
    number: number,
    change: { title?: string; body?: string; state?: 'closed' },
  ): Promise<void>;
  /** `owners` are Backstage references. One that the forge does not know is passed over. */
  requestReview(number: number, owners: string[]): Promise<void>;
  /** Merges that very head, or nothing. */
  merge(pull: PullRequest): Promise<'merged' | 'not-merged'>;
  deleteBranch(branch: string): Promise<void>;
  /** A folder that Pullcord may not change, so a new branch must have it as the default branch does. */
  protectedFolder(): Promise<string | undefined>;
}

export interface Status extends Pick<Check, 'state'> {
  context: string;
  description: string;
}

export interface Statuses {
  /** The newest for each context. */
  statuses(commit: Oid): Promise<(Status & { own: boolean })[]>;
  setStatus(commit: Oid, status: Status): Promise<void>;
}

export interface Comment {
  id: number;
  /** The number of the pull request or issue that it is on. */
  on: number;
  body: string;
  author: Account;
  own: boolean;
  at: Time;
}

export interface Conversation {
  comments(on: number): Promise<Comment[]>;
  addComment(on: number, body: string): Promise<void>;
  editComment(comment: Comment, body: string): Promise<void>;
}

export type Forge = PullReader & PullFinder & PullWriter & Statuses & Conversation;

/** A forge that is reviewed from the terminal. */
export interface Reviewer {
  approve(pull: PullRequest): Promise<void>;
}

export interface Issue {
  number: number;
  body: string;
  open: boolean;
}

/** A forge with issues, and with people who comment. */
export interface Board {
  /** A repository can have them turned off. Comments on pull requests still work then. */
  hasIssues(): Promise<boolean>;
  /** Pullcord's own issue whose body begins with `marker`. */
  findIssue(marker: string): Promise<Issue | undefined>;
  openIssue(title: string, body: string): Promise<void>;
  /** Reopens it too. */
  editIssue(number: number, body: string): Promise<void>;
  /** On any pull request or issue, oldest first. */
  commentsSince(time: Time): Promise<Comment[]>;
  /** Whether it has been changed or deleted since it was posted. */
  wasEdited(comment: Comment): Promise<boolean>;
}
