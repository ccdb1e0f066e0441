import { chmod, copyFile, mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';
import { command } from '../../../lab/containers/command.ts';
import { buildFatJar } from '../../../lab/java-build.ts';

/** The fat jar of lab/apps/APP as its makers would have built it with these settings. */
export async function jarWith(app: string, properties: Record<string, string>): Promise<string> {
  const cwd = await mkdtemp(join(tmpdir(), 'jar-'));
  onTestFinished(() => rm(cwd, { recursive: true }));
  const file = 'BOOT-INF/classes/config/application.properties';
  await mkdir(dirname(join(cwd, file)), { recursive: true });
  await writeFile(
    join(cwd, file),
    Object.entries(properties)
      .map(([key, value]) => `${key}=${value}\n`)
      .join(''),
  );
  await copyFile(await buildFatJar(app), join(cwd, 'app.jar'));
  await command('jar', ['-u0f', 'app.jar', dirname(file)], { cwd });
  await chmod(join(cwd, 'app.jar'), 0o644);
  return join(cwd, 'app.jar');
}
