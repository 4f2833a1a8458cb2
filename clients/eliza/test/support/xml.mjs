export const xml = (fields) => {
  const tags = Object.entries(fields).map(([name, text]) => `<${name}>${text}</${name}>`);
  return `<response>\n${tags.join('\n')}\n</response>`;
};
