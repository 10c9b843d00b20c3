// From a patient's values to their row of the design matrix: model/preparation.py and model/neighbours.py.

const ENCODINGS = {
  number(encoding, value) {
    const { floor, caps, quantiles, knots } = encoding;
    let x = floor === null ? value : Math.log2(Math.max(value, floor));
    if (caps) x = clip(x, ...caps);
    if (quantiles.length)
      x = interpolate(
        x,
        quantiles,
        each(quantiles, (_, place) => place / (quantiles.length - 1)),
      );
    return [x - encoding.centre, ...splineTerms(x, knots)].map((term) => term / encoding.scale);
  },
  transforms({ steps, columns }, value) {
    const results = replay(steps, [{ value }]);
    return columns.map((step) => results[step]);
  },
  levels(encoding, level) {
    return encoding.seen[level] > 0 ? [...encoding.rows[level]] : each(encoding.rows[0], () => NaN);
  },
};

// The curved terms of a restricted cubic spline, in Harrell's form.
function splineTerms(x, knots) {
  const cube = (knot) => Math.max(x - knot, 0) ** 3;
  const last = knots.at(-1);
  const lastButOne = knots.at(-2);
  return knots.slice(0, -2).map((knot) => {
    const share = (last - knot) / (last - lastButOne);
    return (cube(knot) - share * cube(lastButOne) + (share - 1) * cube(last)) / (last - knots[0]) ** 2;
  });
}

function designOf({ encodings, donors, nearest }, values) {
  const design = encodings.flatMap((encoding, p) => ENCODINGS[encoding.form](encoding, values[p]));
  const known = range(design.length).filter((column) => !Number.isNaN(design[column]));
  const fillers = known.length ? nearestFirst(donors, design, known).slice(0, nearest) : donors;
  const filled = (column) => sum(fillers.map((donor) => donor[column])) / fillers.length;
  return design.map((value, column) => (Number.isNaN(value) ? filled(column) : value));
}

// Distances are rounded as in Python, and the sort is stable, so that ties go the same way.
function nearestFirst(donors, design, known) {
  const distances = donors.map((donor) => {
    const squares = known.map((column) => (design[column] - donor[column]) ** 2);
    return rint((sum(squares) / known.length) * 1e7);
  });
  return range(donors.length)
    .sort((a, b) => distances[a] - distances[b])
    .map((place) => donors[place]);
}
