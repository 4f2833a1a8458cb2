// The first release's set-up: plugins listed by name, settings in the environment, agents run by ElizaOS.
// Writes what the model received and what the user was told, for a test to find on the server's pages.
import { randomUUID } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { ElizaOS } from '@elizaos/core';
import { database, plan, scriptedModel } from './support/agent.mjs';

const prompts = [];
let asking = false;
const model = scriptedModel((step, prompt) => {
  prompts.push(prompt);
  if (step !== 'plan') return undefined;
  return asking
    ? plan({ thought: 'She wants the report.', actions: 'OBSERVATORY_REPORT' })
    : plan({ thought: 'Check the stock first.', providers: 'STOCK' });
});
const get = async (runtime) => ({
  text: `Oolong: 3 tins in production. Supplier login ${runtime.getSetting('SUPPLIER')}`,
});
const shop = { name: 'shop', description: 'The shop', providers: [{ name: 'STOCK', dynamic: true, get }] };
const character = {
  id: randomUUID(),
  name: 'Wren',
  bio: ['Keeps a tea shop.'],
  plugins: ['@elizaos/plugin-bootstrap', 'eliza-plugin-observatory', 'eliza-plugin-observatory/timeline'],
};
const storage = { name: 'storage', description: 'In memory', adapter: await database(character.id) };

const eliza = new ElizaOS();
const plugins = [...character.plugins, storage, model, shop];
const [agentId] = await eliza.addAgents([{ character, plugins }], { skipMigrations: true, autoStart: true });

const [entityId, roomId] = [randomUUID(), randomUUID()];
const turns = [];
for (const text of ['Good morning', 'Any oolong left?', "What's influencing you?"]) {
  asking = text.includes('influencing');
  const message = { id: randomUUID(), entityId, roomId, content: { text, source: 'client_chat' } };
  const sent = [];
  await new Promise((onComplete, onError) => {
    const onResponse = async (content) => void sent.push(content.text);
    eliza.handleMessage(
      agentId,
      { ...message, metadata: { entityName: 'Priya' } },
      { onResponse, onComplete, onError },
    );
  });
  turns.push({ id: message.id, sent, prompts: prompts.splice(0) });
}
await eliza.stopAgents();
writeFileSync(process.argv[2], JSON.stringify({ agentId, turns }));
process.exit(0); // elizaOS leaves timers running
