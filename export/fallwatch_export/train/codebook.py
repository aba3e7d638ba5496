"""Codebooks by k-means or by sampling, and two ways to compress them (Rawat et al., 4 and 5.2)."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from fallwatch.models.codebook import GROUP, Codebook
from fallwatch.models.kernels import Rows

KMEANS_STEPS = 6
KMEANS_SHARE = 0.06  # of the groups; a word that is nearly the nearest does as well here
SPLIT_STEPS = 4
LDA_PASSES, LDA_BATCH, LDA_STEPS = 2, 200, 10


def sampled_words(rows: Rows, count: int, seed: int) -> Rows:
    """As many as there are rows, if they are fewer."""
    return grouped(rows[np.random.default_rng(seed).permutation(len(rows))[:count]])


def kmeans_words(rows: Rows, count: int, seed: int) -> Rows:
    """Lloyd's algorithm from sampled words. A word that no row chooses stays where it is."""
    words = sampled_words(rows, count, seed)
    for _ in range(KMEANS_STEPS):
        chosen = Codebook(words, KMEANS_SHARE).nearest(rows)[:, 0]
        sizes = np.bincount(chosen, minlength=len(words))
        members = sparse.csr_array(
            (np.ones(len(rows), np.float32), (chosen, np.arange(len(rows)))),
            (len(words), len(rows)),
        )
        words[sizes > 0] = (members @ rows)[sizes > 0] / sizes[sizes > 0, None]
    return grouped(words)


def grouped(words: Rows) -> Rows:
    """Reordered so that each run of GROUP are neighbours: halved by 2-means, again and again."""
    if len(words) <= GROUP:
        return words
    cut = GROUP * -(-len(words) // (2 * GROUP))
    offsets = words - words.mean(axis=0)
    axis = offsets[np.einsum("ij,ij->i", offsets, offsets).argmax()]
    for _ in range(SPLIT_STEPS):
        axis = offsets @ axis @ offsets
        axis /= max(np.abs(axis).max(), 1e-20)
    for _ in range(SPLIT_STEPS):
        order = np.argsort(offsets @ axis, kind="stable")
        axis = offsets[order[cut:]].mean(axis=0)
    return np.concatenate([grouped(words[half]) for half in np.split(order, [cut])])


def merged_bins(words: Rows, count: int) -> NDArray[np.int32]:
    """The bin of each word, when single linkage leaves `count` of them."""
    from sklearn.cluster import AgglomerativeClustering

    if count >= len(words):
        return np.arange(len(words), dtype=np.int32)
    return AgglomerativeClustering(count, linkage="single").fit_predict(words).astype(np.int32)


def lda_topics(counts: sparse.csr_array, topics: int, seed: int) -> Rows:
    """exp E[log p(word | topic)], by variational Bayes: (words, topics)."""
    from sklearn.decomposition import LatentDirichletAllocation

    model = LatentDirichletAllocation(
        topics,
        learning_offset=1,
        max_doc_update_iter=LDA_STEPS,
        batch_size=LDA_BATCH,
        total_samples=counts.shape[0],
        random_state=seed,
        n_jobs=1,
    )
    order = np.random.default_rng(seed).permutation(counts.shape[0])
    for _ in range(LDA_PASSES):
        model.partial_fit(counts[order])
    return np.ascontiguousarray(model.exp_dirichlet_component_.T, np.float32)
