// One agent in a process of its own, since AsyncLocalStorage slows every promise in a process that uses it.
import { AsyncLocalStorage } from 'node:async_hooks';
import { observatoryPlugin, timelinePlugin } from 'eliza-plugin-observatory';
import { Agent, plan } from '../test/support/agent.mjs';

const { plugins, url } = JSON.parse(process.argv[2]);
const agent = await Agent.start({
  plugins: [observatoryPlugin, timelinePlugin].filter(({ name }) => plugins.includes(name)),
  settings: { OBSERVATORY_URL: url, OBSERVATORY_STOP_TIMEOUT_MS: 0 },
  character: { secrets: Object.fromEntries([...Array(10).keys()].map((n) => [`KEY_${n}`, crypto.randomUUID()])) },
});
agent.script.plan = plan({ providers: 'TIME' }); // so that REPLY makes its own model call

const storage = new AsyncLocalStorage();
const TURNS_PER_ROOM = 10;
process.on('message', async ({ turn }) => {
  let waitMs;
  if (turn !== undefined) {
    const room = `#room ${Math.floor(turn / TURNS_PER_ROOM)}`;
    const message = await agent.message(`Question ${turn}: which tea suits a rainy afternoon?`, { room });
    const handle = () => agent.handle(message);
    const startedAt = performance.now();
    const { sent, error } = await (plugins.includes('context') ? storage.run({}, handle) : handle());
    waitMs = performance.now() - startedAt;
    if (error || sent.length !== 1) throw error ?? new Error('No reply');
  }
  const { user, system } = process.cpuUsage();
  process.send({ cpuMs: (user + system) / 1000, waitMs, agentId: agent.runtime.agentId });
});
process.on('disconnect', () => process.exit());
process.send({});
