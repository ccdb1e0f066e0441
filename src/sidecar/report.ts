import { uniqueBy } from '../collections.ts';
import { seconds } from '../duration.ts';
import { serviceKey } from '../model/names.ts';
import type { Registration } from '../model/ports.ts';
import type { CallerHold } from './callers/release.ts';

/** The kubelet ends a hook whose body is long, and so releases the app. */
export const MAX_REPORT_BYTES = 4_000;
const MAX_TEXT = 200;
const MAX_LISTED = 10;

export const OUTCOMES = ['clean', 'emptied', 'deadline', 'unconfirmed'] as const;
export type Outcome = (typeof OUTCOMES)[number];

/** The gravest outcome that applies. */
export function outcomeOf(facts: { isConfirmed: boolean; hasLetGo: boolean; isEmptied: boolean }): Outcome {
  if (!facts.isConfirmed) return 'unconfirmed';
  if (!facts.hasLetGo) return 'deadline';
  return facts.isEmptied ? 'emptied' : 'clean';
}

export interface Report {
  readonly outcome: Outcome;
  readonly heldMs: number;
  readonly phases: { readonly withdrawMs: number; readonly holdMs: number; readonly signalMs: number };
  /** The part of `withdrawMs` in which the last instance stayed listed, waiting for its replacement. */
  readonly waitedForReplacementMs?: number;
  readonly registrationCount: number;
  readonly callerCount: number;
  /** Longest first. */
  readonly callers: readonly Omit<CallerHold, 'endsAt'>[];
  readonly lastInstanceOf: readonly string[];
  readonly warnings: readonly string[];
}

export interface Findings {
  readonly outcome: Outcome;
  readonly phases: Report['phases'];
  readonly waitedMs?: number;
  readonly registrationCount: number;
  readonly holds: readonly CallerHold[];
  readonly lastInstances: readonly Registration[];
  readonly warnings: readonly string[];
}

export function toReport({ outcome, phases, registrationCount, holds, ...findings }: Findings): Report {
  const withdrawMs = Math.round(phases.withdrawMs);
  const holdMs = Math.round(phases.holdMs);
  const signalMs = Math.round(phases.signalMs);
  const lastInstanceOf = uniqueBy(findings.lastInstances, serviceKey).map(({ service }) => clip(service));
  const lastWarning =
    `this is the last instance of ${lastInstanceOf.length} service(s), and several clients keep calling a last ` +
    'instance: start its replacement first';
  return {
    outcome,
    heldMs: withdrawMs + holdMs + signalMs,
    phases: { withdrawMs, holdMs, signalMs },
    ...(findings.waitedMs ? { waitedForReplacementMs: Math.round(findings.waitedMs) } : {}),
    registrationCount,
    callerCount: holds.length,
    callers: holds.map(({ endsAt: _, address, agent, reason, ...rest }) => ({
      address: clip(address),
      agent: agent && clip(agent),
      reason: clip(reason),
      ...rest,
    })),
    lastInstanceOf,
    warnings: [...new Set(findings.warnings), ...(lastInstanceOf.length > 0 ? [lastWarning] : [])].map(clip),
  };
}

/** Drops the least important rows until the report fits the hook's answer. */
export function shorten(report: Report): Report {
  for (let rows = MAX_LISTED; ; rows--) {
    // A caller that broke its word is named even if others held longer.
    const outlasted = report.callers.slice(1).filter((caller) => caller.outlasted);
    const named = new Set(
      [...report.callers.slice(0, 1), ...outlasted, ...report.callers].slice(0, MAX_LISTED * 2),
    );
    const kept = [...named].slice(0, rows);
    const short = {
      ...report,
      callers: report.callers.filter((caller) => kept.includes(caller)),
      lastInstanceOf: report.lastInstanceOf.slice(0, rows),
      warnings: report.warnings.slice(0, rows),
    };
    if (rows === 0 || Buffer.byteLength(JSON.stringify(short)) <= MAX_REPORT_BYTES) return short;
  }
}

/** The story of a shutdown in one line. */
export function summarize(report: Report, what = 'shutdown'): string {
  const {
    outcome,
    heldMs,
    phases,
    callers,
    warnings,
    waitedForReplacementMs: waitedMs,
    lastInstanceOf,
  } = report;
  const [longest] = callers;
  const parts = [
    `${what} ${outcome} after ${seconds(heldMs)}`,
    `withdraw ${seconds(phases.withdrawMs)}, hold ${seconds(phases.holdMs)}, signal ${seconds(phases.signalMs)}`,
    waitedMs && `waited ${seconds(waitedMs)} for a replacement`,
    outcome === 'emptied' && `no instance of ${lastInstanceOf[0]} is left for its callers`,
    longest ? `held longest by ${longest.address}: ${longest.reason}` : 'no callers',
    longest?.advice && `to shorten it, ${longest.advice}`,
    outcome === 'deadline' && 'callers had not let go: raise the grace period',
    outcome === 'unconfirmed' && `Nacos never confirmed the withdrawal: ${warnings[0]}`,
  ];
  return parts.filter(Boolean).join('; ');
}

function clip(text: string): string {
  return text.length > MAX_TEXT ? `${text.slice(0, MAX_TEXT - 1)}…` : text;
}
