import { z } from 'zod';
import { compilePattern } from '../redact/own-patterns.ts';

export const RedactPattern = z
  .string()
  .min(1)
  .max(500)
  .superRefine((pattern, context) => {
    try {
      if (compilePattern(pattern).matches(''))
        context.addIssue('write a pattern that needs at least one character');
    } catch {
      context.addIssue(
        'write an RE2 regular expression, which has no look-around or back-reference',
      );
    }
  });
