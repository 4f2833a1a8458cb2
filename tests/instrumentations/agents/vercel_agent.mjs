import { openai } from "@ai-sdk/openai";
import { generateText, stepCountIs, tool } from "ai";
import { z } from "zod";

const lookup = tool({
  inputSchema: z.object({ order_id: z.string() }),
  execute: async ({ order_id }) => `Parcel ${order_id} left the Bristol depot on Tuesday.`,
});
const { text } = await generateText({
  model: openai.chat("quotes"),
  instructions: "You answer for a pottery.",
  prompt: "Where is my teapot?",
  tools: { lookup },
  stopWhen: stepCountIs(3),
  runtimeContext: { userId: "ana", sessionId: "counter" },
  telemetry: { includeRuntimeContext: { userId: true, sessionId: true } },
});
console.log(text);
