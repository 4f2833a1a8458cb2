// What elizaOS 1.7 asks its model, and the form in which it wants the answers.
import bootstrap from '@elizaos/plugin-bootstrap';
import sql from '@elizaos/plugin-sql';
import { xml } from './xml.mjs';

export const basics = [sql, bootstrap];
export const decision = xml;
export const plan = (fields) =>
  xml({ thought: 'A greeting.', actions: 'REPLY', providers: '', text: 'Hi!', ...fields });

export const steps = [
  ['decide', /^<task>Decide on behalf/, decision({ reasoning: 'It is for me.', action: 'RESPOND' })],
  ['plan', /^<task>Generate dialog and actions/, plan()],
  ['reply', /^# Task: Generate dialog/, xml({ thought: 'Wording it.', text: 'The final wording.' })],
  ['reflect', /Generate Agent Reflection/, xml({ thought: 'Fine.', facts: '', relationships: '' })],
  ['other', /^/, 'Noted.'],
];
