import { CONTENDERS, SIDECAR } from '../contenders.ts';
import { FLEETS } from './fleets.ts';
import { median, sum } from '../statistics.ts';
import type { Result } from './trial.ts';

/** Times closer than this are a tie. */
const TIE_MS = 500;

export type Summary = ReturnType<typeof summarise>;
export type Row = Summary[number]['rows'][number];
type Totals = ReturnType<typeof total>;

/** The rounds of each cell added up, by fleet. */
export function summarise(results: Result[]) {
  return FLEETS.map(({ id, label }) => {
    const cells = CONTENDERS.map((contender) => ({
      id: contender.id,
      label: contender.label,
      ...total(results.filter((result) => result.fleet === id && result.contender === contender.id)),
    })).filter((cell) => cell.runs > 0);
    const ours = cells.find((cell) => cell.id === SIDECAR);
    const rows = cells.map((cell) => ({
      ...cell,
      verdict: ours && cell !== ours ? verdict(cell, ours) : '',
    }));
    return { id, label, rows };
  }).filter((fleet) => fleet.rows.length > 0);
}

function total(runs: Result[]) {
  const sigterms = runs.map((run) => run.sigtermMs);
  const lastRequests = runs.flatMap((run) => run.lastRequestMs ?? []);
  return {
    runs: runs.length,
    sent: sum(runs.map((run) => run.sent)),
    lost: sum(runs.map((run) => run.lost)),
    runsWithLoss: runs.filter((run) => run.lost > 0).length,
    kills: runs.filter((run) => run.killed).length,
    sigtermMs: median(sigterms),
    longestSigtermMs: Math.max(...sigterms),
    exitMs: median(runs.map((run) => run.exitMs)),
    lastRequestMs: lastRequests.length > 0 ? median(lastRequests) : undefined,
  };
}

/** How a recipe compares with the sidecar: by lost requests, then SIGKILLs, then time. */
function verdict(recipe: Totals, ours: Totals): string {
  if (recipe.lost !== ours.lost) return recipe.lost < ours.lost ? 'wins' : 'loses requests';
  if (recipe.kills !== ours.kills) return recipe.kills < ours.kills ? 'wins' : 'is killed';
  const gaps = [recipe.sigtermMs - ours.sigtermMs, recipe.exitMs - ours.exitMs];
  const sooner = gaps.some((gap) => gap < -TIE_MS);
  const later = gaps.some((gap) => gap > TIE_MS);
  if (sooner && later) return gaps[0] < 0 ? 'sooner SIGTERM, later exit' : 'later SIGTERM, sooner exit';
  if (sooner) return 'wins';
  return later ? 'slower' : 'ties';
}
