// The suites share one test file, so that GitHub's descriptions are loaded and compiled once.
import './suites/description.ts';
import './suites/app.ts';
import './suites/git.ts';
import './suites/pulls.ts';
import './suites/issues.ts';
import './suites/rulesets.ts';
import './suites/limits.ts';
import './suites/webhooks.ts';
