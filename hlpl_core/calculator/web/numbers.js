// The few NumPy functions that the model form needs, for one patient.

const range = (count) => Array.from({ length: count }, (_, place) => place);
const each = (values, change) => Array.from(values, change);
const sum = (values) => values.reduce((total, value) => total + value, 0);
const clip = (value, low, high) => Math.min(Math.max(value, low), high);
const differences = (values) => range(values.length - 1).map((place) => values[place + 1] - values[place]);

// Halves go to the even number, as in Python.
function rint(value) {
  return Math.abs(value % 1) === 0.5 ? 2 * Math.round(value / 2) : Math.round(value);
}

function dot(first, second) {
  let total = 0;
  for (let place = 0; place < first.length; place++) total += first[place] * second[place];
  return total;
}

// vector @ matrix, plus `start`.
function product(vector, matrix, start) {
  const width = matrix[0].length;
  const result = new Array(width);
  for (let column = 0; column < width; column++) result[column] = start ? start[column] : 0;
  for (let row = 0; row < matrix.length; row++) {
    const weights = matrix[row];
    const value = vector[row];
    for (let column = 0; column < width; column++) result[column] += value * weights[column];
  }
  return result;
}

// Running totals, from 0.
function accumulated(values) {
  const totals = [0];
  for (const value of values) totals.push(totals[totals.length - 1] + value);
  return totals;
}

function interpolate(x, xs, ys) {
  if (Number.isNaN(x)) return NaN;
  const after = xs.findIndex((knot) => knot > x);
  if (after <= 0) return ys.at(after);
  const before = after - 1;
  return ys[before] + ((ys[after] - ys[before]) / (xs[after] - xs[before])) * (x - xs[before]);
}
