import type { YAMLError } from 'yaml';
import { RENDER_FIRST } from '../errors.ts';

/** What copying and pasting does to a manifest. The parser trips over it later, and names something else. */
const USUAL_CAUSES: readonly [RegExp, string][] = [
  [/\{\{/, RENDER_FIRST],
  [/^```/m, 'this is a Markdown fence: delete the ``` lines'],
  [/^[\w .-]*:?[\u00a0\u3000：]/m, 'this line has a no-break or full-width space or colon: type a plain one'],
  [/^ *\/[/*]/m, 'Kubernetes takes no // comments: delete it'],
];

/** Placeholders of sed, envsubst, Maven, Jinja and ERB. Only on the line of the error are they its cause. */
const PLACEHOLDER = /\{[\w.-]+\}|@[\w.-]+@|%\w+%|\{%|<%/;

/** The offset and the cause to report, for an error in the document that begins at `start`. */
export function explain(error: YAMLError, text: string, start: number): [number, string] {
  const lineEnd = text.indexOf('\n', error.pos[0]);
  const leadingUp = text.slice(start, lineEnd < 0 ? undefined : lineEnd + 1);
  for (const [pattern, cause] of USUAL_CAUSES) {
    const found = leadingUp.search(pattern);
    if (found >= 0) return [start + found, cause];
  }
  if (PLACEHOLDER.test(text.slice(text.lastIndexOf('\n', error.pos[0] - 1) + 1, start + leadingUp.length)))
    return [error.pos[0], RENDER_FIRST];
  // The parser's message may end by quoting the input, which may be a password.
  return [error.pos[0], `invalid YAML or JSON: ${error.message.replace(/(?<!or ): .*/s, '')}`];
}
