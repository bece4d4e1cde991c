// Reading what was typed. Each function throws its complaint, and a blank is null.

const NUMBER = /^(-?(?:\d+[.,]?\d*|[.,]\d+))\s*(\S*)$/;
const MM = { "": 1, mm: 1, cm: 10, µm: 0.001, μm: 0.001, um: 0.001 };

function read(text, units, example) {
  if (!text.trim()) return null;
  const [, digits, unit] = text.trim().toLowerCase().match(NUMBER) ?? [];
  if (!Object.hasOwn(units, unit)) throw new Error(`“${text}” cannot be read. Give ${example}.`);
  const value = Number((digits.replace(",", ".") * units[unit]).toPrecision(12));
  if (value < 0) throw new Error(`“${text}” is below 0. Correct it.`);
  return value;
}

export function millimetres(text) {
  if (/^\s*[1-9]\d{0,2}[.,]\d{3}\s*[µμu]m/i.test(text)) {
    throw new Error(`“${text}” could hold decimals or thousands. Write it without the separator.`);
  }
  return read(text, MM, "a length, such as 12 or 1.2 cm");
}

export function percent(text) {
  const value = read(text, { "": 1, "%": 1 }, "a percentage, such as 15");
  if (value > 100) throw new Error(`“${text}” is outside 0 to 100%. Correct it.`);
  return value;
}

export function count(text) {
  const value = read(text, { "": 1 }, "a whole number");
  if (value % 1) throw new Error(`“${text}” is not a whole number. Correct it.`);
  return value;
}

// "2/12" and "2 of 12" give the nodes examined too.
export function nodes(text) {
  const [, positive, examined] = text.match(/^\s*(\d+)\s*(?:\/|of)\s*(\d+)\s*$/) ?? [];
  if (!examined) return { positive_nodes: count(text) };
  if (Number(positive) > examined) throw new Error(`“${text}” has more positive than examined.`);
  return { positive_nodes: Number(positive), nodes_examined: Number(examined) };
}

export const lengthText = (mm) => `${Number(mm.toPrecision(3))} mm`;
