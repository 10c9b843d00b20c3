// One patient's chances and their ranges: model/forecast.py, uncertainty.py and timeline.py.

const NUDGE = 0.01;

const complement = ([value, low, high]) => [1 - value, 1 - high, 1 - low];

class Forecast {
  constructor(model, values) {
    this.model = model;
    this.values = values;
    this.design = designOf(model.preparation, values);
    Object.assign(this, curvesOf(model, this.design));
    // Each time of the grid has a chance, and the variance of its log cumulative hazard.
    const variances = this.variances();
    if (this.hazards) {
      this.free = this.freeOfEvent(variances);
      this.neither = this.freeOfBoth(variances);
      this.competingFirst = cumulativeIncidence(this.hazards[1], this.hazards[0]);
    } else {
      this.free = this.curve.map((survival, t) => [survival, variances[0][t]]);
      this.neither = this.free;
    }
  }

  // These two give the estimate, then the ends of its 95% range or, with `elsewhere`, of that for other hospitals.
  risk(months, elsewhere) {
    return complement(this.bounds(this.free, months, elsewhere));
  }

  survival(months, elsewhere) {
    return this.bounds(this.neither, months, elsewhere);
  }

  competing(months) {
    return interpolate(months, this.model.timeline.grid, this.competingFirst);
  }

  bounds(chances, months, elsewhere) {
    const z = elsewhere ? CONTENTS.z.elsewhere : CONTENTS.z.own;
    const between = elsewhere ? this.model.elsewhere ** 2 : 0;
    const stretches = chances.map(([, variance]) => Math.exp(z * Math.sqrt(clip(variance + between, 0, 50))));
    const end = (power) => chances.map(([survival], t) => survival ** (stretches[t] ** power));
    return [0, 1, -1].map((power) => interpolate(months, this.model.timeline.grid, end(power)));
  }

  get riskScore() {
    const { grid, yes_or_no } = this.model.timeline;
    if (yes_or_no) return 1 - this.curve.at(-1);
    const areas = differences(grid).map((width, t) => (width * (this.curve[t] + this.curve[t + 1])) / 2);
    return 1 - sum(areas) / grid.at(-1);
  }

  get riskGroup() {
    const { cuts, names } = this.model.risk_groups;
    return names[cuts.filter((cut) => cut < this.riskScore).length];
  }

  // When the curve falls to `survival`; NaN if not within the grid.
  timeTo(survival) {
    const { grid, yes_or_no } = this.model.timeline;
    const after = this.curve.findIndex((share) => share <= survival);
    if (after < 1 || yes_or_no) return NaN;
    const share = (this.curve[after - 1] - survival) / Math.max(this.curve[after - 1] - this.curve[after], 1e-300);
    return grid[after - 1] + share * (grid[after] - grid[after - 1]);
  }

  // For each cause, over the grid: the variance of its log cumulative hazard.
  variances() {
    const { typical, level, slope, shape, leverage, spreads, known } = this.model.uncertainty;
    const { competing } = this.model.ensemble;
    const squares = this.design.map((value) => value * value);
    const ofGaps = sum(each(spreads, (spread, p) => (Number.isNaN(this.values[p]) ? spread * spread : 0)));
    const ofPatient = known ? shape + dot(squares, leverage) + ofGaps : NaN;
    const ofEvent = this.causeSpecific.map(
      (survival, t) => level[t] + slope[t] * (logHazard(survival) - typical[t]) ** 2 + ofPatient,
    );
    if (!competing) return [ofEvent];
    return [ofEvent, each(competing.level, (variance) => variance + dot(squares, competing.leverage))];
  }

  // By the delta method, with each cause's hazard in turn a little higher.
  freeOfEvent(variances) {
    const [event, competing] = this.hazards;
    const higher = (hazards) => hazards.map((hazard) => hazard * Math.exp(NUDGE));
    const nudged = [cumulativeIncidence(higher(event), competing), cumulativeIncidence(event, higher(competing))];
    return this.curve.map((free, t) => {
      const derivatives = nudged.map((risks) => (logHazard(1 - risks[t]) - logHazard(free)) / NUDGE);
      return [free, sum(derivatives.map((derivative, cause) => variances[cause][t] * derivative ** 2))];
    });
  }

  freeOfBoth(variances) {
    const gathered = this.hazards.map(accumulated);
    return this.curve.map((_, t) => {
      const both = gathered[0][t] + gathered[1][t];
      const variance = sum(gathered.map((hazard, cause) => variances[cause][t] * hazard[t] ** 2));
      return [Math.exp(-both), variance / Math.max(both, 1e-100) ** 2];
    });
  }
}

// Whether this browser gives the answers that Python gave for a few made-up patients.
function reproduces(model) {
  return model.proof.values.every((values, patient) => {
    const risk = new Forecast(model, values).risk(model.main_horizon, Boolean(model.elsewhere));
    const known = model.proof.risk[patient];
    return risk.every((value, end) => Object.is(value, known[end]) || Math.abs(value - known[end]) < 1e-6);
  });
}
