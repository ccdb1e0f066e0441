/** A preStop hook, read as calls and waits. */
import parseDuration from 'parse-duration';
import type { ContainerConfig } from '../workload/container-config.ts';
import type { Handler } from '../workload/pod-template.ts';
import { programOf, scriptOf, type Script, type Step } from './script.ts';

export interface Call {
  readonly step: Step;
  readonly text: string;
  readonly method: string;
  /** It goes to Nacos's instance API, rather than to the app. */
  readonly isNacos: boolean;
}

export interface Hook extends Script {
  readonly calls: readonly Call[];
  readonly waitMs: number;
  /** The part of the wait that follows the first call. */
  readonly waitAfterCallMs: number;
  /** It runs something whose effect or duration the manifest does not show. */
  readonly isOpaque: boolean;
}

const HTTP_CLIENT = /^(curl|wget|nc|telnet)$/;
const PLAIN_PROGRAM =
  /^(sleep|echo|printf|exit|true|:|set|export|cd|date|hostname|touch|cat|cp|mv|rm|mkdir|tar|gzip|zip|tee|grep|awk|sed|cut|jq|kill|pkill|pgrep|ps|xargs|if|fi|test|\[\[?)$/;

export function hookOf(handler: Handler, { environment }: ContainerConfig): Hook {
  const command = handler.sleep ? ['sleep', String(handler.sleep.seconds)] : handler.exec?.command;
  const script = command ? scriptOf(command, environment) : { steps: [], hasShell: false, ignoredWords: [] };
  const { steps } = script;
  const calls = steps.filter((step) => HTTP_CLIENT.test(programOf(step))).map(callOf);
  const waitFrom = (index: number): number =>
    steps.slice(index).reduce((sum, step) => sum + (sleepOf(step) ?? 0), 0);
  const isUnknown = (step: Step): boolean =>
    sleepOf(step) === undefined ||
    !(HTTP_CLIENT.test(programOf(step)) || PLAIN_PROGRAM.test(programOf(step)) || readsVariables(step));
  return {
    ...script,
    calls,
    waitMs: waitFrom(0),
    waitAfterCallMs: calls[0] ? waitFrom(steps.indexOf(calls[0].step)) : 0,
    isOpaque: Boolean(handler.httpGet) || steps.some(isUnknown),
  };
}

/** `. site.env` or `source /etc/profile`, unlike a sourced script, is taken to do nothing else. */
function readsVariables({ program, args }: Step): boolean {
  return /^(\.|source)$/.test(program) && /(\benv(\.sh)?|profile|\.bashrc)$/.test(args[0] ?? '');
}

/** Zero for any other step, and undefined for a sleep of unknown length. */
export function sleepOf(step: Step): number | undefined {
  if (programOf(step) !== 'sleep' || step.joint === '&') return 0;
  const length = step.args.find((arg) => arg !== 'sleep');
  return length === undefined ? 0 : (parseDuration(length.replace(/\d$/, '$&s')) ?? undefined);
}

function callOf(step: Step): Call {
  const text = step.args.join(' ');
  const named = /(?:^| )(?:-[a-zA-Z]*X ?|--request[ =]|--method[ =])(\w+)/.exec(text)?.[1];
  const hasBody = /(?:^| )(-d|--data|--post-data)/.test(text);
  const method = named?.toUpperCase() ?? (hasBody ? 'POST' : 'GET');
  return { step, text, method, isNacos: /\/ns\/instance\b/.test(text) };
}
