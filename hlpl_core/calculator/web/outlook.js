// One patient's estimate in words: bedside/outlook.py, under the same names and from the same templates.

class Outlook {
  constructor(model, patient, record, wantedMonths) {
    this.model = model;
    this.card = model.card;
    this.patient = patient;
    this.record = record;
    this.today = record.today;
    this.competes = Boolean(model.ensemble.competing);
    this.hasCohort = model.uncertainty.known; // without one there is no range
    this.forecast = new Forecast(model, record.values);
    this.grid = gridFrom(model, this.today);
    const supported = model.timeline.horizons.filter((months) => months <= this.grid.at(-1));
    this.horizons = supported.length ? supported : [this.grid.at(-1)];
    this.months = [wantedMonths, model.main_horizon].find((m) => this.horizons.includes(m)) ?? this.horizons.at(-1);
  }

  // The headline chance and its range: for other hospitals if the model has that, unless its own is asked for.
  chances(months, ownHospital = false) {
    const elsewhere = Boolean(this.model.elsewhere) && !ownHospital;
    return this.competes ? this.forecast.risk(months, elsewhere) : this.forecast.survival(months, elsewhere);
  }

  // The dashed line: a competing event, or else the whole cohort.
  beside(months) {
    if (this.competes) return this.forecast.competing(months);
    return interpolate(months, this.model.timeline.grid, this.model.cohort_survival);
  }

  get headline() {
    return this.chances(this.months).map(outOf100);
  }

  hundred(months) {
    const event = outOf100(this.chances(months)[0]);
    const competing = Math.min(rint(100 * this.forecast.competing(months)), 100 - event);
    return [event, competing, 100 - event - competing];
  }

  get when() {
    const values = { time: duration(this.months), zero: this.card.time_zero };
    return say(this.today ? "from_now" : values.zero ? "after_zero" : "after", values);
  }

  get spread() {
    const [, low, high] = this.headline;
    return this.hasCohort ? say(this.model.elsewhere ? "hospital_range" : "likely_range", { low, high }) : "";
  }

  get sentence() {
    const { card, when, spread } = this;
    const since = this.today ? say("since", { time: duration(this.today), zero: card.time_zero || "baseline" }) : "";
    const bracket = spread && ` (${spread})`;
    const estimate = say("estimate", { since, value: this.headline[0], verb: card.verb, when, bracket });
    if (!this.competes) return estimate;
    const [, competing, neither] = this.hundred(this.months);
    const few = say(competing ? "some" : "under_one", { number: competing });
    return `${estimate} ${say("competing", { few, name: card.competing, neither })}`;
  }

  // What the range means, where it is that for other hospitals.
  get ownRange() {
    const [, low, high] = this.chances(this.months, true).map(outOf100);
    return this.model.elsewhere ? [say("own_range", { low, high })] : [];
  }

  // What the model rests on, and what happened where it was tested.
  get context() {
    return [this.card.basis, ...(this.card.tested[this.model.timeline.horizons.indexOf(this.months)] ?? [])];
  }

  get cautions() {
    const isPlain = this.competes && !this.model.ensemble.competing.weights.some(Boolean);
    return [
      ...said(this.record, "remark"),
      ...(isPlain ? [say("plain_competing", { name: this.card.competing })] : []),
    ];
  }

  // The headings, then a row for each horizon.
  get table() {
    const rows = this.horizons.map((months) => {
      const [value, low, high] = this.chances(months).map(outOf100);
      const others = this.competes ? this.hundred(months).slice(1) : [outOf100(this.beside(months))];
      return [duration(months), value, `${low} to ${high}`, ...others]
        .map(String)
        .slice(0, 1 + this.card.columns.length);
    });
    return [[this.today ? "From now" : "Time", ...this.card.columns], ...rows];
  }

  get times() {
    if (this.model.timeline.yes_or_no || this.competes) return [];
    const limit = this.grid.at(-1);
    return CONTENTS.cases.map(([name, survival]) => {
      const months = this.forecast.timeTo(survival);
      return [name, months <= limit ? count(Math.max(1, rint(months)), "month") : `over ${duration(limit)}`];
    });
  }

  // As it was last typed, with its unit; or nothing.
  shown(field) {
    const { units } = this.patient;
    const visits = this.record.visits ?? [this.patient];
    const typed = visits.map((visit) => typedIn(field, visit.values, units)).findLast(Boolean) ?? "";
    const value = field.levels.length ? NaN : toNumber(typed);
    return Number.isNaN(value) ? typed : `${measurement(value, 10)} ${unitOf(field, units)}`.trim();
  }

  shownValue(p) {
    const { field: key, levels, unit } = this.model.variables[p];
    const field = this.model.fields.find((one) => one.key === key);
    const value = this.record.values[p];
    return (field && this.shown(field)) || (levels.length ? levels[value] : `${measurement(value)} ${unit}`.trim());
  }

  get entered() {
    const isRare = (field) => this.record.findings.some(({ kind, key }) => kind === "rare" && key === field.key);
    const typed = this.model.fields.filter((field) => this.shown(field));
    const rows = typed.map((field) => [field.label, this.shown(field) + (isRare(field) ? " (rare)" : "")]);
    if (this.record.visits?.length > 1) rows.push(["Last visit", `at ${duration(this.record.visits.at(-1).months)}`]);
    this.model.variables.forEach((variable, p) => {
      const field = this.model.fields.find((one) => one.key === variable.field);
      if (field && !typed.includes(field) && !variable.optional && !Number.isNaN(this.record.values[p])) {
        rows.push([field.label, `${this.shownValue(p)} (worked out)`]);
      }
    });
    return rows;
  }

  get unknown() {
    const gaps = [...this.model.inputs].filter((p) => Number.isNaN(this.record.values[p]));
    return gaps.map((p) => this.model.variables[p].phrase);
  }

  // Yields while it works, and returns the reasons, the largest first. Treatment is never one of them.
  *reasons() {
    const { variables, treatment } = this.model;
    const { base, contributions } = yield* shapleyValues(this.model, this.forecast.design, this.months);
    const size = (p) => Math.abs(contributions[p]);
    const ranked = range(variables.length)
      .filter((p) => size(p) > 0)
      .sort((a, b) => size(b) - size(a));
    const steps = ranked.map((p) => 100 * contributions[p]);
    const rest = steps.splice(CONTENTS.most_steps);
    const points = roundedSteps(100 * base, rest.length ? [...steps, sum(rest)] : steps);
    return steps
      .map((_, place) => ({ p: ranked[place], points: points[place] }))
      .filter(({ p }) => !Number.isNaN(this.record.values[p]) && !(treatment && variables[p].field === treatment))
      .map(({ p, points }) => {
        const effect = say(points > 0 ? "raises" : points < 0 ? "lowers" : "little", { points: Math.abs(points) });
        return { points, text: say("reason", { label: variables[p].label, value: this.shownValue(p), effect }) };
      });
  }
}

// Whole steps that add up to the rounded whole. Any remainder goes to those that rounding moved furthest.
function roundedSteps(start, steps) {
  const rounded = steps.map(rint);
  const remainder = rint(start + sum(steps)) - rint(start) - sum(rounded);
  const moved = (place) => Math.sign(remainder) * (rounded[place] - steps[place]);
  const order = range(steps.length).sort((a, b) => moved(a) - moved(b));
  for (const turn of range(Math.abs(remainder))) rounded[order[turn % order.length]] += Math.sign(remainder);
  return rounded;
}
