// Filling Python's templates, with numbers and lists written as wording.py writes them.

const fill = (template, values) => template.replace(/\{(\w+)\}/g, (_, name) => values[name]);
const say = (sentence, values) => fill(CONTENTS.sentences[sentence], values);
const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);
const significant = (value, digits = 6) => String(Number(value.toPrecision(digits)));
const count = (number, noun) => `${significant(number)} ${noun}${number === 1 ? "" : "s"}`;
const duration = (months) => (months % 12 === 0 ? count(months / 12, "year") : count(months, "month"));
const outOf100 = (share) => clip(rint(100 * share), 1, 99);

function measurement(value, digits = 3) {
  if (!Number.isFinite(value)) return "–";
  const decimals = value ? clip(digits - 1 - Math.floor(Math.log10(Math.abs(value))), 0, 12) : 0;
  const [whole, fraction = ""] = value.toFixed(decimals).split(".");
  return `${whole.replace(/\B(?=(\d{3})+$)/g, ",")}.${fraction}`.replace(/\.?0*$/, "");
}

function listing(items, most = 6) {
  const words = items.length > most ? [...items.slice(0, most), `${items.length - most} more`] : items;
  return words.length > 1 ? `${words.slice(0, -1).join(", ")} and ${words.at(-1)}` : words.join("");
}

// Exported `Words`, given the results of the steps and what was `typed` in the field that they are about.
function written(words, results, typed) {
  if (typeof words === "string") return words;
  if ("typed" in words) return typed.slice(0, 40);
  if ("number" in words) return measurement(results[words.number], 6);
  if ("choice" in words) return written(words.options[results[words.choice]], results, typed);
  const values = Object.entries(words.values).map(([name, value]) => [name, written(value, results, typed)]);
  return fill(words.template, Object.fromEntries(values));
}
