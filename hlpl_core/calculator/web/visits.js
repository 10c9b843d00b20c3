// A patient's visits as one record at today's landmark: bedside/course.py, model/visit_records.py and landmarks.py.

// From a number of months, or one with its own unit, such as '1 year'.
function toMonths(typed) {
  const text = typed.trim();
  const word = text.split(/[\d\s]/).at(-1);
  const length = new Map(CONTENTS.time_words).get(word.toLowerCase());
  return length ? toNumber(text.slice(0, -word.length)) * length : toNumber(text);
}

// The visits that have any value, in order of time and with baseline first; or the `problem` with their times.
function courseOf(model, patient) {
  const changing = model.fields.filter((field) => field.changes);
  const later = patient.visits
    .filter((visit) => changing.some((field) => typedIn(field, visit.values, patient.units)))
    .map((visit) => ({ values: visit.values, months: toMonths(visit.month) }));
  if (!later.every(({ months }) => months >= 0)) return { problem: say("visit_untimed") };
  const visits = [{ values: patient.values, months: 0 }, ...later.sort((a, b) => a.months - b.months)];
  if (new Set(visits.map(({ months }) => months)).size < visits.length) return { problem: say("same_time") };
  const last = visits.at(-1).months;
  const today = patient.today.trim() ? toMonths(patient.today) : last;
  if (!(today >= 0)) return { problem: say("today_untimed") };
  if (today < last) return { problem: say("before_visit", { today: significant(today), last: significant(last) }) };
  return { visits, today };
}

function atLandmark(model, patient, baseline) {
  const { problem, visits, today } = courseOf(model, patient);
  if (problem) return { obstacle: { kind: "mistake", message: problem } };
  const records = [baseline, ...visits.slice(1).map((visit) => readVisit(model, visit.values, patient.units))];
  const findings = visitFindings(model, visits, records);
  if (today > model.last_landmark) {
    const text = say("too_late", { months: significant(today, 3), last: duration(model.last_landmark) });
    findings.push({ kind: "unseen", text });
  }
  const since = today - visits.at(-1).months;
  if (since > model.landmarks.usual_gap) {
    const text = say("too_old", { months: significant(since, 3), usual: duration(model.landmarks.usual_gap) });
    findings.push({ kind: "remark", text });
  }
  return { visits, today, findings, values: landmarkValues(model, records, today), isKnown: () => false };
}

// A slip at any visit could be the first or the latest value. A mere remark matters only at the last.
// Each check is reported once, for the last visit that failed it.
function visitFindings(model, visits, records) {
  const fixed = model.fields.filter((field) => !field.changes).map((field) => field.key);
  const findings = records.flatMap((record, visit) => {
    const isLast = visit === records.length - 1;
    const counts = ({ kind, key }) => (fixed.includes(key) ? !visit : isLast || CONTENTS.faults.includes(kind));
    const months = significant(visits[visit].months, 3);
    const dated = (finding) => ({ ...finding, text: say("at_visit", { months, finding: finding.text }) });
    return record.findings.filter(counts).map((finding) => (visit ? dated(finding) : finding));
  });
  const latest = new Map(findings.map((finding) => [finding.check, finding]));
  return [...latest.values()].sort((a, b) => a.check - b.check);
}

function landmarkValues({ landmarks, variables }, records, today) {
  const { recorded, varying, changing } = landmarks;
  const known = (p) => records.map((record) => record.values[p]).filter((value) => !Number.isNaN(value));
  const first = (p) => known(p)[0] ?? NaN;
  const latest = (p) => known(p).at(-1) ?? NaN;
  const scaled = (p, value) =>
    variables[p].skewed && !variables[p].levels.length ? Math.log2(1 + Math.max(value, 0)) : value;
  return [
    ...range(recorded).map((p) => (varying.includes(p) ? latest(p) : first(p))),
    ...each(varying, first),
    ...each(changing, (p) => scaled(p, latest(p)) - scaled(p, first(p))),
    today,
  ];
}

// The times of the grid that follow-up supports from month `today`.
function gridFrom({ landmarks, timeline }, today) {
  const limit = landmarks ? interpolate(today, landmarks.times, landmarks.limits) : Infinity;
  return [...timeline.grid].filter((months) => months <= Math.max(limit, timeline.grid[1]));
}
