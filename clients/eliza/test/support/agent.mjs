// A real AgentRuntime on an in-memory database, whose model answers from a script.
import { randomUUID } from 'node:crypto';
import { AgentRuntime, ChannelType, EventType, ModelType, stringToUuid } from '@elizaos/core';
import sql, { createDatabaseAdapter, DatabaseMigrationService } from '@elizaos/plugin-sql';

export const isV2 = 'ACTION_PLANNER' in ModelType;
export const { plan, decision, basics, steps } = await import(isV2 ? './v2.mjs' : './v1.mjs');
export { xml } from './xml.mjs';

export const stepOf = (prompt) => steps.find(([, wording]) => wording.test(prompt ?? ''));

export function scriptedModel(answerFor) {
  const text = (type) => async (runtime, params) => {
    const [step, , usual] = stepOf(params.prompt);
    const answer = await answerFor(step, params.prompt);
    await runtime.emitEvent(EventType.MODEL_USED, { type, tokens: { prompt: params.prompt?.length, completion: 7 } });
    return answer ?? usual;
  };
  const embed = async () => Array.from({ length: 384 }, (_, index) => Math.cos(index));
  const models = { TEXT_SMALL: text('TEXT_SMALL'), TEXT_LARGE: text('TEXT_LARGE'), TEXT_EMBEDDING: embed };
  return { name: 'scripted', description: 'Answers from a script', models };
}

let migrated;
export async function database(agentId) {
  const adapter = createDatabaseAdapter({ dataDir: 'memory://' }, agentId);
  await adapter.init();
  migrated ??= (async () => {
    const migrations = new DatabaseMigrationService();
    await migrations.initializeWithDatabase(adapter.getDatabase());
    migrations.discoverAndRegisterPluginSchemas([sql]);
    await migrations.runAllPluginMigrations();
    // The PGlite of 2.x leaves the exit code 99 behind on Bun, which would fail a run whose tests all pass.
    process.exitCode = 0;
  })();
  await migrated;
  return adapter;
}

export class Agent {
  /** By step: an answer, or a function of the prompt. */
  script = {};
  prompts = [];
  /** The step of each of the prompts. */
  steps = [];
  logged = [];

  static async start({ plugins, modelPlugin, settings = {}, character = {}, agentId = randomUUID() }) {
    const agent = new Agent();
    const model = scriptedModel((step, prompt) => {
      agent.prompts.push(prompt);
      agent.steps.push(step);
      const answer = agent.script[step];
      return typeof answer === 'function' ? answer(prompt) : answer;
    });
    agent.runtime = new AgentRuntime({
      agentId,
      character: { name: `Wren ${agentId.slice(0, 8)}`, bio: ['Keeps a tea shop.'], settings, ...character },
      adapter: await database(agentId),
      plugins: [...basics, modelPlugin ?? model, ...plugins],
    });
    for (const level of ['info', 'warn', 'error']) {
      agent.runtime.logger[level] = (line) => String(line).startsWith('Observatory') && agent.logged.push(line);
    }
    await agent.runtime.initialize({ skipMigrations: true });
    return agent;
  }

  idOf(name) {
    return stringToUuid(`${this.runtime.agentId} ${name}`);
  }

  async message(text, { user = 'Priya', room = `DM with ${user}`, type } = {}) {
    type ??= room.startsWith('#') ? ChannelType.GROUP : ChannelType.DM;
    const [entityId, roomId, worldId] = [user, room, 'world'].map((name) => this.idOf(name));
    const place = { roomId, worldId, type, source: 'discord', channelId: room, messageServerId: worldId };
    await this.runtime.ensureWorldExists({ id: worldId, name: 'Shop', agentId: this.runtime.agentId });
    await this.runtime.ensureRoomExists({ ...place, id: roomId, name: room });
    await this.runtime.ensureConnection({ ...place, entityId, name: user, userName: user, roomName: room });
    const content = { text, source: 'discord', channelType: type };
    return { id: randomUUID(), agentId: this.runtime.agentId, entityId, roomId, worldId, content };
  }

  /** Like a connector: it delivers each reply and stores it. A failure is returned, as `error`. */
  async handle(message, options) {
    const { runtime } = this;
    const sent = [];
    const deliver = async ({ text, actions }) => {
      if (!text) return [];
      sent.push(text);
      const reply = { entityId: runtime.agentId, roomId: message.roomId, content: { text, actions } };
      await runtime.createMemory({ ...reply, id: randomUUID(), agentId: runtime.agentId }, 'messages');
      return [];
    };
    const error = await runtime.messageService.handleMessage(runtime, message, deliver, options).then(
      () => undefined,
      (thrown) => thrown,
    );
    return { id: message.id, sent, error };
  }

  /** The prompts of one step, or of several. */
  promptsOf(...steps) {
    return this.prompts.filter((_, index) => steps.includes(this.steps[index]));
  }

  async say(text, { options, ...where } = {}) {
    return this.handle(await this.message(text, where), options);
  }
}
