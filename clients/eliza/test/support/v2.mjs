// What elizaOS 2.x asks its model, and the form in which it wants the answers.
import { xml } from './xml.mjs';

const toon = (fields) =>
  Object.entries(fields)
    .map(([name, text]) => `${name}: ${text}`)
    .join('\n');

export const basics = [];
export const decision = (fields) => toon({ speak_up: 50, hold_back: 50, ...fields });

/** As on 1.7, a plan that asks for providers leaves the wording to REPLY. */
export function plan({ actions = 'REPLY', ...fields } = {}) {
  const listed = actions.split(',').map((name) => `<action><name>${name}</name></action>`);
  const simple = actions === 'REPLY' && !fields.providers;
  return xml({ thought: 'A greeting.', actions: listed.join(''), providers: '', text: 'Hi!', simple, ...fields });
}

export const steps = [
  [
    'rescue',
    /whether a grounded action should own the turn|^Select the single best action/,
    plan({ thought: 'A second opinion.' }),
  ],
  ['route', /^task: Decide whether (any providers|the assistant should consult)/, '{"providers":[]}'],
  ['decide', /^task: Decide whether .* should respond/, decision({ reasoning: 'It is for me.', action: 'RESPOND' })],
  ['plan', /^task: Generate dialog and actions/, plan()],
  ['continue', /^Continue helping the user/, plan({ thought: 'All done.', actions: 'STOP', text: '' })],
  ['reply', /^# Task: Generate dialog/, toon({ thought: 'Wording it.', text: 'The final wording.' })],
  ['reflect', /Generate Agent Reflection/, toon({ thought: 'Fine.', task_completed: true })],
  ['other', /^/, 'Noted.'],
];
