"""What a node may split on: every column, and after them each pair's distance."""

import numpy as np

from onwing.learners.base import Sample, row_blocks, thinned
from onwing.learners.binning import BINS, OUTLIER, SAMPLE_ROWS, Binned, encode, find_edges
from onwing.learners.mahalanobis import CONTROL_LIMIT, Ellipse, Pairs, distances, fit_ellipses
from onwing.parallel import thread_map


def bin_candidates(
    sample: Sample, pairs: Pairs, mahalanobis: bool, skip_outliers: bool
) -> tuple[Binned, list[Ellipse]]:
    """Bin the candidates, and return the ellipses behind those that follow the columns.

    Parameters
    ----------
    mahalanobis : offer the pairs' distances.
    skip_outliers : leave a row whose pair is past the control limit out of the threshold search
        on that pair's mean and variance.
    """
    X, (rows, columns) = sample.X, sample.X.shape
    some, bins = thinned(rows, SAMPLE_ROWS), BINS if rows <= SAMPLE_ROWS else 2 * BINS
    seen = X[some] if rows > SAMPLE_ROWS else X
    ellipses = fit_ellipses(seen, sample.weight[some], pairs if mahalanobis or skip_outliers else ())
    offered = ellipses if mahalanobis else []
    edges = np.vstack([find_edges(seen, bins), find_edges(distances(seen, offered), bins)])
    codes = np.empty((rows, len(edges)), np.uint8)
    searched = np.empty_like(codes) if skip_outliers else codes

    def encode_rows(own: slice) -> None:
        away = distances(X[own], ellipses)
        encode(X[own], edges[:columns], codes[own], 0)
        encode(away, edges[columns:], codes[own], columns)
        if skip_outliers:
            searched[own] = codes[own]
            for ellipse, outside in zip(ellipses, away.T > CONTROL_LIMIT, strict=True):
                searched[own][np.ix_(outside, ellipse[:2])] = OUTLIER

    list(thread_map(encode_rows, row_blocks(X)))
    return Binned(codes, searched, edges), offered
