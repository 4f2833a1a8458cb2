// Stands in for OpenAI's API, so that the real plugin-openai has something to talk to.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { stepOf } from './agent.mjs';

globalThis.AI_SDK_LOG_WARNINGS = false;

export const USAGE = { inputTokens: 900, outputTokens: 40 };
export const OUTAGES = {
  key: { status: 401, code: 'invalid_api_key', message: 'Incorrect API key provided' },
  quota: { status: 429, code: 'insufficient_quota', message: 'You exceeded your current quota' },
  // This one comes inside a stream that began well.
  overload: { status: 200, code: 'server_error', message: 'The server is overloaded' },
};

/** `script` has an answer, or a function that gives one, by step. `outage` is one of OUTAGES. */
export async function withOpenAi(test) {
  const api = { requests: [], script: {}, outage: undefined, breaksOff: false, cachedTokens: 0 };
  const server = createServer(async (incoming, response) => {
    if (incoming.url.endsWith('/models')) return send(response, 200, { data: [] });
    const request = await json(incoming);
    if (incoming.url.endsWith('/embeddings')) return send(response, 200, embedding(request));
    const [{ content }] = (request.messages ?? request.input).filter(({ role }) => role === 'user');
    const prompt = content[0].text ?? content;
    const [step, , usual] = stepOf(prompt);
    api.requests.push({ step, prompt, model: request.model, stream: Boolean(request.stream) });
    if (api.outage) return refuse(response, api.outage, incoming.headers.authorization);
    const scripted = api.script[step];
    const text = (typeof scripted === 'function' ? await scripted(prompt) : scripted) ?? usual;
    const { whole, events } = (request.messages ? chat : responses)(request.model, text, api.cachedTokens);
    if (api.breaksOff) return breakOff(response, events[0]);
    return request.stream ? stream(response, events) : send(response, 200, whole);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  api.settings = { OPENAI_BASE_URL: `http://127.0.0.1:${server.address().port}/v1`, OPENAI_API_KEY: 'plum-kettle-77' };
  try {
    await test(api);
  } finally {
    server.closeAllConnections();
    server.close();
  }
}

function send(response, status, body) {
  response.writeHead(status, { 'Content-Type': 'application/json', 'Retry-After-Ms': '1' }).end(JSON.stringify(body));
}

function stream(response, events) {
  response.writeHead(200, { 'Content-Type': 'text/event-stream' });
  response.end(events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join(''));
}

function breakOff(response, event) {
  response.writeHead(200, { 'Content-Type': 'text/event-stream', 'Retry-After-Ms': '1' });
  response.write(`data: ${JSON.stringify(event)}\n\n`, () => response.socket.end());
}

function refuse(response, { status, code, message }, authorization) {
  const error = { type: code, code, message: `${message} (${authorization})`, param: null };
  return status === 200
    ? stream(response, [{ type: 'error', sequence_number: 0, error }])
    : send(response, status, { error });
}

const pieces = (text) => text.match(/[^]{1,24}/g) ?? [];

function embedding({ dimensions = 1536 }) {
  return { data: [{ embedding: Array.from({ length: dimensions }, (_, index) => Math.cos(index)) }] };
}

function chat(model, text, cachedTokens) {
  const head = { id: 'chat1', created: 1, model };
  const usage = { prompt_tokens: USAGE.inputTokens, completion_tokens: USAGE.outputTokens };
  usage.prompt_tokens_details = { cached_tokens: cachedTokens };
  const end = { index: 0, finish_reason: 'stop' };
  return {
    whole: { ...head, usage, choices: [{ ...end, message: { role: 'assistant', content: text } }] },
    events: [
      ...pieces(text).map((content) => ({ ...head, choices: [{ index: 0, delta: { content } }] })),
      { ...head, usage, choices: [{ ...end, delta: {} }] },
    ],
  };
}

function responses(model, text) {
  const item = {
    type: 'message',
    id: 'm1',
    role: 'assistant',
    content: [{ type: 'output_text', text, annotations: [] }],
  };
  const usage = { input_tokens: USAGE.inputTokens, output_tokens: USAGE.outputTokens };
  const whole = { id: 'r1', created_at: 1, model, output: [item], usage };
  return {
    whole,
    events: [
      { type: 'response.created', response: whole },
      { type: 'response.output_item.added', output_index: 0, item },
      ...pieces(text).map((delta) => ({ type: 'response.output_text.delta', item_id: item.id, delta })),
      { type: 'response.output_item.done', output_index: 0, item },
      { type: 'response.completed', response: whole },
    ],
  };
}
