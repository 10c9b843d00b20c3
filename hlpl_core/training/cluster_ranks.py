"""Placing each patient in clusters that were found, and ranked by survival, without them."""

from collections import ChainMap
from dataclasses import replace

import numpy as np
from joblib import parallel_config

from hlpl_core.arrays import Ints
from hlpl_core.model.ensemble import Clustering
from hlpl_core.model.preparation import encode
from hlpl_core.prepare.masking import scattered
from hlpl_core.stats.clusters import MOST_CLUSTERS
from hlpl_core.training.folds import Fold, cross_validation, run_folds
from hlpl_core.training.pipeline import Pipeline

_THREADS_PAY = 3000  # with fewer patients, the folds only wait for the interpreter lock


def unseen_ranks(final: Pipeline) -> Ints:
    """(k, n): for each number of clusters, the rank by survival of the cluster that each patient is placed in."""
    folds = cross_validation(final)
    with parallel_config(backend="threading"):  # what the folds have learnt is in this process
        found = run_folds(_ranks, folds, -1 if len(final.rows) > _THREADS_PAY else 1)
    ranks = np.zeros((MOST_CLUSTERS, len(final.y)), np.int8)
    ranks[:, np.concatenate([fold.test for fold in folds])] = np.hstack(found)
    return ranks


def best_first(pipeline: Pipeline, clustering: Clustering) -> Ints:
    """The clusters in order of their training patients' survival."""
    prepared = pipeline.prepared
    rates = prepared.outcome.relative_rates(clustering(prepared.design), len(clustering.centres))
    return np.argsort(rates, kind="stable")


def _ranks(fold: Fold) -> list[Ints]:
    # What a fold has already learnt is used, but nothing more is kept: in a large cohort it would fill memory.
    trained = replace(fold.pipeline, cache=ChainMap({}, fold.pipeline.cache))
    preparation = trained.prepared.preparation
    gaps = np.isnan(encode(preparation.encodings, trained.X.values[fold.test]))
    # Else patients with gaps would share a cluster, and the test would be of missingness.
    design = scattered(trained.design_of(fold.test), gaps, preparation.owners, trained.seed)
    found = []
    for k in range(1, MOST_CLUSTERS + 1):
        clustering = trained.sweep.nearest(k)
        rank = np.argsort(best_first(trained, clustering))
        found.append(np.rint(rank * (k - 1) / max(len(rank) - 1, 1)).astype(int)[clustering(design)])
    return found
