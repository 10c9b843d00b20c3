// From what was typed to the model's values, or to the reason why there is no estimate.
// A patient is { values, units, visits: [{ month, values }], today }, with values as typed and by the field's key.

const UNKNOWN = 0.5; // a verdict between false and true

const folded = (text) => text.normalize("NFKC").toLowerCase().replace("−", "-").replaceAll("’", "'").trim();

function decimalMarks(text) {
  return Object.keys(CONTENTS.number_patterns).filter((mark) =>
    RegExp(`^${CONTENTS.number_patterns[mark]}$`).test(text),
  );
}

const isAmbiguous = (text) => text.includes(",") && decimalMarks(text).length === 2;

function toNumber(typed) {
  const text = folded(typed);
  const [mark] = decimalMarks(text);
  if (!mark || isAmbiguous(text)) return NaN;
  const value = Number(text.replace(/[., ']/g, (found) => (found === mark ? "." : "")));
  return Number.isFinite(value) ? value : NaN;
}

// A number's digits, and the position among the field's units of the one that follows them, or -1.
function splitUnit(field, text) {
  const [, digits, word] = text.match(/^(.*\d)\s*(%|\p{L}+(?:\/\p{L}+)?)\.?$/u) ?? [];
  const written = field.spellings.findIndex((spellings) => spellings.includes(word?.replace("μ", "u")));
  return [written < 0 ? text : digits, written];
}

// The parts that the traced rules read. A number may be only a limit, as '<2' and '4+' are.
function parsedNumber(field, typed) {
  const text = folded(typed);
  const [, sign = "", amount, plus] = text.match(/^([<>≤≥]=?)?\s*(.*?)(\+?)$/s);
  const [digits, written] = splitUnit(field, amount);
  const value = toNumber(digits);
  const isBlank = text === "-" || CONTENTS.missing.includes(text);
  const isLimit = !Number.isNaN(value) && Boolean(sign || plus);
  const side = isLimit ? ({ "<": -1, ">": 1 }[sign] ?? 0) : 0;
  const unreadable = Number.isNaN(value) && !isBlank;
  return { value, written, unreadable, is_limit: isLimit, side, ambiguous: isAmbiguous(text) };
}

const unitOf = (field, units) => (field.units.includes(units[field.key]) ? units[field.key] : field.units[0]);

// What was typed for another model counts only if this field has that level or that unit.
function typedIn(field, values, units) {
  const text = (values[field.key] ?? "").trim();
  if (field.levels.length) return field.levels.includes(values[field.key]) ? values[field.key] : "";
  return field.units.includes(units[field.key] ?? field.units[0]) ? text : "";
}

// One visit, or the baseline.
function readVisit(model, typedValues, units) {
  const rules = model.record_rules;
  const entries = {};
  for (const field of [...model.fields, ...model.other_fields]) {
    const typed = typedIn(field, typedValues, units);
    entries[field.key] = field.levels.length
      ? { typed, level: typed ? field.levels.indexOf(typed) : field.levels.length }
      : { typed, unit: field.units.indexOf(unitOf(field, units)), ...parsedNumber(field, typed) };
  }
  const results = replay(rules.steps, entries);
  const findings = rules.findings
    .map((finding, check) => ({ ...finding, check }))
    .filter(({ when }) => results[when])
    .map(({ kind, key, check, words }) => ({ kind, key, check, text: written(words, results, entries[key]?.typed) }));
  return {
    findings,
    values: rules.values.map((step) => results[step]),
    verdicts: rules.verdicts.map((step) => results[step]),
    isKnown: (key) => !Number.isNaN(results[rules.known[key]]),
    implied: (key) => results[rules.inputs[key]] ?? NaN,
  };
}

// The record, with an `obstacle` if it gives no estimate.
function readPatient(model, patient) {
  const baseline = readVisit(model, patient.values, patient.units);
  const record = { ...baseline, baseline, today: 0, ...(model.landmarks && atLandmark(model, patient, baseline)) };
  if (record.obstacle) return record;
  const rules = model.gap_rules;
  const results = replay(
    rules.steps,
    record.values.map((value) => ({ value })),
  );
  if (results[rules.rough.when]) {
    record.findings = [...record.findings, { kind: "remark", text: written(rules.rough.words, results) }];
  }
  return { ...record, obstacle: obstacleOf(model, record, results[rules.too_unknown]) };
}

const said = (record, ...kinds) => record.findings.filter(({ kind }) => kinds.includes(kind)).map(({ text }) => text);

// In the order of `Records.refusal`.
function obstacleOf(model, record, tooUnknown) {
  const mistakes = said(record, "unreadable", "impossible", "contradiction");
  if (mistakes.length) return { kind: "mistake", message: mistakes.join(" ") };
  const failed = model.card.conditions.filter((_, rule) => record.verdicts[rule] === 0).map(({ phrase }) => phrase);
  if (failed.length) return { kind: "ineligible", message: say("unmet", { conditions: listing(failed) }) };
  const unseen = said(record, "unseen");
  if (unseen.length) return { kind: "ineligible", message: unseen.join(" ") };
  if (!tooUnknown) return null;
  const wanted = [...model.by_importance]
    .filter((p) => Number.isNaN(record.values[p]))
    .flatMap((p) => model.variables[p].filled_by)
    .filter((key) => !record.isKnown(key))
    .map((key) => model.fields.find((field) => field.key === key).phrase);
  const names = [...new Set(wanted)];
  const message = model.card.published
    ? say("incomplete", { needed: listing(names, 12) })
    : say("too_unknown", { useful: listing(names.slice(0, 3)) });
  return { kind: "waiting", message };
}
