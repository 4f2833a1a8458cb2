// Usage: OBSERVATORY_URL=… OBSERVATORY_API_KEY=… npm run benchmark -- cpu|hang [rounds] [turns]
// Agents with and without the plugin take turns one after the other, so that all meet the same machine.
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';

const [mode = 'cpu', rounds = 3, turns = 60] = process.argv.slice(2);
const WARM_UP_TURNS = Math.min(30, turns);
const { OBSERVATORY_URL, OBSERVATORY_API_KEY } = process.env;
if (!OBSERVATORY_URL || !OBSERVATORY_API_KEY) throw new Error('Set OBSERVATORY_URL and OBSERVATORY_API_KEY.');

const hanging = createServer((socket) => socket.on('error', () => {}).resume());
await once(hanging.listen(0, '127.0.0.1'), 'listening');
const url = mode === 'hang' ? `http://127.0.0.1:${hanging.address().port}` : OBSERVATORY_URL;
const VARIANTS = {
  'no plugin': [],
  'an empty AsyncLocalStorage': ['context'],
  observatoryPlugin: ['observatory'],
  'both plugins': ['observatory', 'timeline'],
};

async function ask(worker, question) {
  worker.send(question);
  return (await once(worker, 'message'))[0];
}

async function start(name) {
  const script = new URL('worker.mjs', import.meta.url).pathname;
  const env = { ...process.env, LOG_LEVEL: 'fatal' };
  const worker = fork(script, [JSON.stringify({ plugins: VARIANTS[name], url })], { env });
  worker.on('exit', (code) => code && process.exit(code));
  await once(worker, 'message');
  return { name, worker, waits: [] };
}

async function play(agents, from, count) {
  for (let turn = from; turn < from + count; turn++) {
    for (const index of agents.keys()) {
      const agent = agents[(index + turn) % agents.length];
      agent.waits.push((await ask(agent.worker, { turn })).waitMs);
    }
  }
  await sleep(2000); // the last batch's cost counts too
  return Promise.all(agents.map(({ worker }) => ask(worker, {})));
}

async function checkStored({ agentId }, expected) {
  const headers = { 'X-API-KEY': OBSERVATORY_API_KEY };
  const response = await fetch(`${url}/api/agents/${agentId}/turns?status=responded&limit=1000`, { headers });
  const { count } = (await response.json()).data;
  if (count !== Math.min(expected, 1000)) throw new Error(`The server has ${count} of ${expected} turns.`);
}

const mean = (numbers) => numbers.reduce((sum, each) => sum + each) / numbers.length;
const median = (numbers) => numbers.toSorted((a, b) => a - b)[numbers.length >> 1];
const results = Object.fromEntries(Object.keys(VARIANTS).map((name) => [name, []]));

for (let round = 0; round < rounds; round++) {
  const agents = await Promise.all(Object.keys(VARIANTS).map(start));
  const before = await play(agents, 0, WARM_UP_TURNS);
  const after = await play(agents, WARM_UP_TURNS, Number(turns));
  const cpu = agents.map((_, index) => (after[index].cpuMs - before[index].cpuMs) / turns);
  for (const [index, { name, waits, worker }] of agents.entries()) {
    if (mode === 'cpu' && VARIANTS[name].includes('observatory')) await checkStored(after[index], waits.length);
    const addedWaits = waits.map((wait, turn) => wait - agents[0].waits[turn]).slice(WARM_UP_TURNS);
    results[name].push({ cpu: cpu[index], added: 100 * (cpu[index] / cpu[0] - 1), wait: median(addedWaits) });
    worker.disconnect();
  }
}

for (const [name, rows] of Object.entries(results)) {
  const figure = (key) => mean(rows.map((row) => row[key])).toFixed(1);
  const each = (key) => rows.map((row) => row[key].toFixed(1)).join(', ');
  console.log(`${name}: ${figure('cpu')} ms of CPU a turn`);
  if (!VARIANTS[name].length) continue;
  console.log(`  added CPU ${figure('added')}% (by round: ${each('added')})`);
  console.log(`  added wait ${figure('wait')} ms (by round: ${each('wait')})`);
}
process.exit();
