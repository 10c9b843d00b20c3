// Permutation Shapley values of the risk by `months`, in the orders that model/shapley.py chose.
// This takes thousands of predictions, so it yields after each, and its caller can pause or drop it.

function* shapleyValues(model, design, months) {
  const { players, owners, turns } = model;
  const { donors } = model.preparation;
  const risk = (row) => 1 - interpolate(months, model.timeline.grid, curvesOf(model, row).curve);
  const columns = each(players, (p) => range(owners.length).filter((column) => owners[column] === p));
  const contributions = model.variables.map(() => 0);
  let base = 0;
  for (const [path, turn] of turns.entries()) {
    const row = [...donors[path % donors.length]];
    let before = risk(row);
    base += before / turns.length;
    for (const player of range(players.length).sort((a, b) => turn[a] - turn[b])) {
      for (const column of columns[player]) row[column] = design[column];
      const after = risk(row);
      contributions[players[player]] += (after - before) / turns.length;
      before = after;
      yield;
    }
  }
  return { base, contributions };
}
