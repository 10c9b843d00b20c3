// From a design row to curves: model/scorers.py, links.py, ensemble.py and competing.py, under the same names.

const SCORERS = {
  linear: (scorer, features) => product(features, scorer.weights, scorer.bias),

  // A node's `step` leads to its first child, and is 0 at a leaf.
  trees({ roots, feature, threshold, step, value, log }, features) {
    const total = each(value[0], () => 0);
    for (let tree = 0; tree < roots.length; tree++) {
      let node = roots[tree];
      while (step[node]) node += step[node] + (features[feature[node]] > threshold[node] ? 1 : 0);
      const leaf = value[node];
      for (let output = 0; output < total.length; output++) total[output] += leaf[output];
    }
    return log ? total.map((output) => Math.log(Math.max(output, 0) + 1e-3)) : total;
  },

  network({ weights, biases }, features) {
    const outputs = weights[0].map((_, network) => {
      let signal = features;
      weights.forEach((stack, layer) => {
        signal = product(layer ? signal.map(Math.tanh) : signal, stack[network], biases[layer][network][0]);
      });
      return signal;
    });
    return product(
      outputs.map(() => 1 / outputs.length),
      outputs,
    );
  },
};

const relativeHazard = (logHazard) => Math.exp(clip(logHazard, -30, 30));
const logHazard = (survival) => Math.log(-Math.log(clip(survival, 1e-300, 1 - 1e-15)));
const survivalFrom = (hazards) => accumulated(hazards).map((gathered) => Math.exp(-gathered));

// Each gives survival at the grid's `positions`.
const LINKS = {
  hazard(link, scores, positions) {
    const relative = relativeHazard(link.slope * (scores[0] - link.centre));
    return positions.map((position) => Math.exp(-link.baseline[position] * relative));
  },
  softmax(link, scores, positions) {
    const logits = scores.map((score, k) => link.slope * score + link.bias[k]);
    const largest = Math.max(...logits);
    const odds = logits.map((logit) => Math.exp(logit - largest));
    const total = sum(odds);
    return positions.map((position) => Math.min(sum(odds.map((odd, k) => odd * link.shapes[k][position])) / total, 1));
  },
};

function featuresOf({ columns, sums, clustering, with_clusters }, design) {
  const chosen = each(columns, (column) => design[column]);
  const features = chosen.length ? chosen.concat(product(chosen, sums)) : [];
  if (!with_clusters) return features;
  const point = each(clustering.columns, (column) => design[column]);
  const distances = clustering.centres.map((centre) => dot(centre, centre) - 2 * dot(point, centre));
  const cluster = distances.indexOf(Math.min(...distances));
  return features.concat(distances.map((_, place) => (place === cluster ? 1 : 0)));
}

function pooled({ members, combiner }, scores, positions) {
  const curves = (at) => members.map(({ link }, m) => LINKS[link.form](link, scores[m], at));
  if (!combiner.link) return product(combiner.weights, curves(positions)).map((survival) => Math.min(survival, 1));
  const logChances = curves([...combiner.edges]).map((survival) =>
    differences([1, ...survival, 0]).map((change) => Math.log(Math.max(-change, 1e-9))),
  );
  return LINKS.softmax(combiner.link, product(combiner.weights, logChances), positions);
}

function combined(ensemble, scores, positions) {
  const { form, weights, recalibration } = ensemble.combiner;
  if (!recalibration) return pooled(ensemble, scores, positions);
  const { anchor, centre, slopes, baselines } = recalibration;
  const score = form === "scores" ? dot(scores.flat(), weights) : logHazard(pooled(ensemble, scores, [anchor])[0]);
  const relative = each(slopes, (slope) => relativeHazard((score - centre) * slope));
  const gathered = product(relative, baselines);
  return positions.map((position) => Math.exp(-gathered[position]));
}

function intervalHazards(survival) {
  return differences(survival.map((share) => Math.log(Math.max(share, 1e-300)))).map((fall) => Math.max(-fall, 0));
}

function cumulativeIncidence(hazards, otherHazards) {
  const both = hazards.map((hazard, place) => hazard + otherHazards[place]);
  const changes = differences(survivalFrom(both));
  const leaving = changes.map((change, place) => (-change * hazards[place]) / Math.max(both[place], 1e-300));
  return accumulated(leaving).map((chance) => clip(chance, 0, 1));
}

// Over the whole grid: `curve` is the chance of not having had the event. Where events compete, it differs from
// `causeSpecific`, and `hazards` has each cause's in each interval.
function curvesOf({ ensemble, timeline }, design) {
  const { update, competing } = ensemble;
  const features = featuresOf(ensemble.features, design);
  const scores = ensemble.members.map(({ scorer }) => SCORERS[scorer.form](scorer, features));
  let causeSpecific = combined(ensemble, scores, range(timeline.grid.length));
  if (update) {
    const logs = intervalHazards(causeSpecific).map((hazard) => Math.log(Math.max(hazard, 1e-12)));
    const moved = logs.map((log, place) => Math.exp(Math.min(update.log_factors[place] + update.power * log, 30)));
    causeSpecific = survivalFrom(moved);
  }
  if (!competing) return { curve: causeSpecific, causeSpecific };
  const relative = relativeHazard(dot(design, competing.weights));
  const hazards = [intervalHazards(causeSpecific), differences(competing.baseline).map((hazard) => hazard * relative)];
  return { curve: cumulativeIncidence(...hazards).map((risk) => 1 - risk), causeSpecific, hazards };
}
