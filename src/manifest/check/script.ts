/** Just enough of the shell to see what a hook runs, and in which order. */
import { basename } from 'node:path/posix';
import { parse, type ParseEntry } from 'shell-quote';
import type { Environment } from '../workload/environment.ts';

export interface Step {
  readonly program: string;
  readonly args: readonly string[];
  /** Files that output is sent to. */
  readonly redirects: readonly string[];
  /** The operator that follows: `;`, `&&`, `||`, `|` or `&`. */
  readonly joint: string;
}

export interface Script {
  readonly steps: readonly Step[];
  readonly hasShell: boolean;
  /** Words after `sh -c SCRIPT` that the script does not read. */
  readonly ignoredWords: readonly string[];
}

const SHELL = /^(ba|a|da|z|k)?sh$/;
const QUOTED_OR_BREAK = /'[^']*'|"(?:[^"\\]|\\.)*"|\\\r?\n|\\.|(?<=^|\s)#[^\n]*|(?:&&|\|\|?)\s*\n|\n/gs;
const SUBSTITUTION = /\$\([^()]*\)|`[^`]*`|\$\{\w*[^\w{}][^{}]*\}/g;
const PREFIX = /^(\w+=|(then|else|do|\{|\}|!)$)/;

export function scriptOf(command: readonly string[], environment: Environment): Script {
  const [program = '', ...args] = command;
  const flag = SHELL.test(basename(program)) ? args.findIndex((arg) => /^-[a-z]*c[a-z]*$/.test(arg)) : -1;
  if (flag < 0)
    return { steps: [{ program, args, redirects: [], joint: ';' }], hasShell: false, ignoredWords: [] };
  const [text = '', ...rest] = args.slice(flag + 1).filter((arg) => arg !== '--');
  return {
    steps: stepsOf(text, environment),
    hasShell: true,
    ignoredWords: /\$\{?[\d@*]/.test(text) ? [] : rest,
  };
}

function stepsOf(text: string, { variables }: Environment): Step[] {
  // The library knows neither line breaks nor command substitution.
  const oneLine = text.replace(SUBSTITUTION, '$UNKNOWN').replace(QUOTED_OR_BREAK, (match) => {
    if (match === '\n') return ';';
    if (match.startsWith('#') || /^\\\r?\n/.test(match)) return '';
    return match.replaceAll('\n', ' ');
  });
  const tokens = parseOrKeep(
    oneLine.replace(/&>/g, '>'),
    (name) => variables.get(name)?.literal ?? `$${name}`,
  );

  const steps: Step[] = [];
  let words: string[] = [];
  let redirects: string[] = [];
  let isTarget = false;
  for (const token of [...tokens, { op: ';' }]) {
    const word = typeof token === 'string' ? token : 'pattern' in token ? token.pattern : undefined;
    if (word !== undefined) {
      if (isTarget) redirects.push(word);
      else if (words.length > 0 || !PREFIX.test(word)) words.push(word);
      isTarget = false;
    } else if (typeof token === 'object' && 'op' in token && !'()'.includes(token.op)) {
      isTarget = /[<>]/.test(token.op);
      if (isTarget) continue;
      const [program, ...args] = words;
      if (program !== undefined) steps.push({ program, args, redirects, joint: token.op });
      [words, redirects] = [[], []];
    }
  }
  return steps;
}

/** What the library cannot read stands as one unknown program. */
function parseOrKeep(text: string, lookUp: (name: string) => string): ParseEntry[] {
  try {
    return parse(text, lookUp);
  } catch {
    return ['$UNKNOWN'];
  }
}

/** The program that a step runs in the end, past wrappers such as `timeout 5`. */
export function programOf({ program, args }: Step): string {
  const isWrapper = /^(exec|timeout|busybox|nohup|env)$/.test(basename(program));
  return basename(isWrapper ? (args.find((arg) => !/^(-|\d|\w+=)/.test(arg)) ?? '') : program);
}
