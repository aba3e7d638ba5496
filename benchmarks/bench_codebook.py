"""Encoding MFCC frames against 16,000 words, beside scikit-learn and exact FAISS, on one thread.

Needs `esc50`. With --accuracy, it instead tags a left-out fold by the full search and a short one.
"""

import os
import sys

import faiss
import numpy as np
from sklearn.cluster import KMeans
from threadpoolctl import threadpool_limits

from clip_tables import DATA, clips_of, figures, show
from fallwatch.models import kernels
from fallwatch.models.codebook import Codebook
from fallwatch.tag.spec import Mfcc, Words
from fallwatch_export.corpus.clip_rows import clip_rows
from fallwatch_export.corpus.splits import select
from fallwatch_export.evaluate.folds import trained_folds
from fallwatch_export.evaluate.tagged import run_taggers
from fallwatch_export.recipes.recipe import Recipe
from fallwatch_export.recipes.tagging import TaggingRecipe
from fallwatch_export.train.codebook import kmeans_words
from rawat_tables import bag
from timing import best_times

WORDS, TRAINING_ROWS, TESTED_ROWS = 16_000, 128_000, 4000
SHARES = (0.5, 0.1)


def speed(clips) -> None:
    training, tested = (
        clip_rows(select(clips, [fold]), [Mfcc()])[Mfcc()].sample(count, 0)[0]
        for fold, count in (("fold1", TRAINING_ROWS), ("fold2", TESTED_ROWS))
    )
    training, tested = training / training.std(axis=0), tested / training.std(axis=0)
    words = kmeans_words(training, WORDS, 0)
    flat = faiss.IndexFlatL2(words.shape[1])
    flat.add(words)
    kmeans = KMeans(1, n_init=1).fit(training[:10])
    kmeans.cluster_centers_ = words
    work = {
        "scikit-learn": lambda: kmeans.predict(tested),
        "FAISS": lambda: flat.search(tested, 1)[1][:, 0],
    }
    books = {}
    for path in kernels.usable_paths():
        os.environ[kernels.PATH_VARIABLE] = path
        books[path] = Codebook(words)
    books |= {f"{path}, searched {share}": Codebook(words, share) for share in SHARES}
    work |= {name: lambda book=book: book.nearest(tested)[:, 0] for name, book in books.items()}
    times = best_times(work, rounds=3)
    peer, exact = min(times["scikit-learn"], times["FAISS"]), words[work["FAISS"]()]
    for name, seconds in times.items():
        same = np.mean((words[work[name]()] == exact).all(axis=1))
        print(
            f"{name:<22} {1e6 * seconds / len(tested):5.1f} us a frame, {peer / seconds:4.1f} times"
            f" the faster peer, {same:.2%} the same words as FAISS"
        )


def accuracy(clips) -> None:
    systems = tuple(bag(f"searched {s}", Words(WORDS), searched=s) for s in (1.0, SHARES[-1]))
    recipe = Recipe(tagging=TaggingRecipe(systems=systems))
    run = run_taggers(trained_folds(recipe, clips, select(clips, ["fold5"]), None))
    show("Fold 5", {voice: figures(run, [voice]) for voice in run.voices})


if __name__ == "__main__":
    if not (DATA / "esc50").is_dir():
        print(f"bench_codebook: skipped, since {DATA} has no esc50")
        sys.exit()
    with threadpool_limits(1):
        (accuracy if "--accuracy" in sys.argv else speed)(clips_of("esc50"))
