import { test as base } from 'vitest';
import type { NacosAccess } from '../../lab/clients/naming.ts';
import { Scene } from '../../lab/scene/scene.ts';

export type SceneOn = (nacos: NacosAccess) => Promise<Scene>;

export const test = base.extend<{ sceneOn: SceneOn }>({
  sceneOn: async ({ onTestFailed }, use) => {
    const scenes: Scene[] = [];
    onTestFailed(() => scenes.forEach((scene) => scene.printSidecarLogs()));
    await use(async (nacos) => {
      const scene = await Scene.on(nacos);
      scenes.push(scene);
      return scene;
    });
    await Promise.all(scenes.map((scene) => scene.close()));
  },
});
