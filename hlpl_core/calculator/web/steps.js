// Replays the steps that calculator/tracing.py recorded. True is 1 and false is 0.

const OPERATIONS = {
  add: (a, b) => a + b,
  subtract: (a, b) => a - b,
  multiply: (a, b) => a * b,
  divide: (a, b) => a / b,
  remainder: (a, b) => a - b * Math.floor(a / b),
  power: Math.pow,
  positive: (a) => a,
  negative: (a) => -a,
  absolute: Math.abs,
  square: (a) => a * a,
  sqrt: Math.sqrt,
  exp: Math.exp,
  log: Math.log,
  log10: Math.log10,
  floor: Math.floor,
  rint,
  minimum: (a, b) => Math.min(a, b),
  maximum: (a, b) => Math.max(a, b),
  fmin: (a, b) => (Number.isNaN(a) || b < a ? b : a),
  fmax: (a, b) => (Number.isNaN(a) || b > a ? b : a),
  equal: (a, b) => a === b,
  not_equal: (a, b) => a !== b,
  less: (a, b) => a < b,
  less_equal: (a, b) => a <= b,
  greater: (a, b) => a > b,
  greater_equal: (a, b) => a >= b,
  isnan: Number.isNaN,
  isfinite: Number.isFinite,
  logical_and: (a, b) => a && b,
  logical_or: (a, b) => a || b,
  logical_not: (a) => !a,
  where: (condition, a, b) => (condition ? a : b),
};

// Every step's result. `inputs` holds, by key, the parts of what was entered.
function replay(steps, inputs) {
  const results = new Float64Array(steps.length);
  steps.forEach((step, place) => {
    const operation = step[0];
    if (operation === "input") results[place] = inputs[step[1]][step[2]];
    else if (operation === "constant") results[place] = Number(step[1]);
    else results[place] = OPERATIONS[operation](results[step[1]], results[step[2]], results[step[3]]);
  });
  return results;
}
