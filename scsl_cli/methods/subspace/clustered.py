"""Unsupervised forms of supervised methods, with k-means clusters for labels."""

from typing import Any

import numpy as np

from scsl_cli.common.arrays import Indices
from scsl_cli.common.errors import InputError
from scsl_cli.common.labels import MOST_LABELS
from scsl_cli.common.settings import Count, Seed
from scsl_cli.methods.parameters import estimator, parameter, seed_parameter
from scsl_cli.methods.subspace.base import RECONSTRUCTED, SubspaceMethod
from scsl_cli.methods.subspace.discriminant import CDFE, GMLDA, GMMFA
from scsl_cli.numerics.linalg import require_matrix
from scsl_cli.numerics.training import TrainingSet
from scsl_cli.numerics.view import View


def clusters_parameter() -> Any:
    return parameter(
        None,
        "number of groups to divide the items into; by default the number of labels",
        sweep=(5, 10, 20, 40),
    )


@estimator
class OnClusters(SubspaceMethod):
    """A mixin that runs the supervised method after it, among the bases, on cluster labels."""

    reference = "Liang et al., SIGIR 2016"
    nature = RECONSTRUCTED
    supervised = False

    clusters: Count | None = clusters_parameter()
    seed: Seed = seed_parameter("k-means")

    def directions(self, data: TrainingSet, count: int) -> list[View]:
        clusters = cluster_count(data, self.clusters)

        def relabelled() -> TrainingSet:
            one_hot = np.eye(clusters, dtype=np.uint8)[k_means(data, clusters, self.seed)]
            return TrainingSet(data.views, View(one_hot))

        clustered = data.shared("clusters", (clusters, self.seed), relabelled)
        return super().directions(clustered, count)


@estimator
class UCDFE(OnClusters, CDFE):
    """Unsupervised common discriminant feature extraction runs CDFE on clusters, not labels.

    It clusters the last view, which is usually the text, by k-means. It then fits `cdfe` as if the
    clusters were classes. `transform` returns an items × `dim` array for each view.

    Departures: this is a reconstruction: the use of k-means on the last view is not confirmed
    against the authors' code.

    Cost: that of `cdfe`, plus the time of k-means and memory nd.

    D. Lin and X. Tang, "Inter-modality face recognition", European Conference on Computer Vision,
    2006.
    Liang et al., "Self-paced cross-modal subspace matching", ACM SIGIR, 2016.

    Example:
        >>> import numpy as np
        >>> from scsl_cli import UCDFE
        >>> image, text = np.random.default_rng(0).normal(size=(2, 60, 8))
        >>> model = UCDFE(dim=3, clusters=4).fit([image, text])
        >>> [rows.shape for rows in model.transform([image, text])]
        [(60, 3), (60, 3)]
    """

    name = "ucdfe"
    title = "UCDFE"
    cites = ("lin2006intermodality", "liang2016selfpaced")


@estimator
class UGMLDA(OnClusters, GMLDA):
    """Unsupervised generalised multiview linear discriminant analysis runs GMLDA on clusters.

    It clusters the last view, which is usually the text, by k-means. It then fits `gmlda` as if the
    clusters were classes. `transform` returns an items × `dim` array for each view.

    Departures: this is a reconstruction: the use of k-means on the last view is not confirmed
    against the authors' code.

    Cost: that of `gmlda`, plus the time of k-means and memory nd.

    A. Sharma, A. Kumar, H. Daumé III and D. W. Jacobs, "Generalized multiview analysis: a
    discriminative latent space", IEEE Conference on Computer Vision and Pattern Recognition, 2012.
    Liang et al., "Self-paced cross-modal subspace matching", ACM SIGIR, 2016.

    Example:
        >>> import numpy as np
        >>> from scsl_cli import UGMLDA
        >>> image, text = np.random.default_rng(0).normal(size=(2, 60, 8))
        >>> model = UGMLDA(dim=3, clusters=4).fit([image, text])
        >>> [rows.shape for rows in model.transform([image, text])]
        [(60, 3), (60, 3)]
    """

    name = "ugmlda"
    title = "UGMLDA"
    cites = ("sharma2012generalized", "liang2016selfpaced")


@estimator
class UGMMFA(OnClusters, GMMFA):
    """Unsupervised generalised multiview marginal Fisher analysis runs GMMFA on clusters.

    It clusters the last view, which is usually the text, by k-means. It then fits `gmmfa` as if the
    clusters were classes. `transform` returns an items × `dim` array for each view.

    Departures: this is a reconstruction: the use of k-means on the last view is not confirmed
    against the authors' code.

    Cost: that of `gmmfa`, plus the time of k-means and memory nd.

    A. Sharma, A. Kumar, H. Daumé III and D. W. Jacobs, "Generalized multiview analysis: a
    discriminative latent space", IEEE Conference on Computer Vision and Pattern Recognition, 2012.
    Liang et al., "Self-paced cross-modal subspace matching", ACM SIGIR, 2016.

    Example:
        >>> import numpy as np
        >>> from scsl_cli import UGMMFA
        >>> image, text = np.random.default_rng(0).normal(size=(2, 60, 8))
        >>> model = UGMMFA(dim=3, clusters=4).fit([image, text])
        >>> [rows.shape for rows in model.transform([image, text])]
        [(60, 3), (60, 3)]
    """

    name = "ugmmfa"
    title = "UGMMFA"
    cites = ("sharma2012generalized", "liang2016selfpaced")


def cluster_count(data: TrainingSet, clusters: int | None) -> int:
    """Return how many groups to form: `clusters`, or by default as many as there are labels.

    It reads how many label columns there are, never what is in them.
    """
    wanted = data.label_view.width if clusters is None else clusters
    if not wanted:
        raise InputError("give clusters, or labels whose number it can take.")
    count = min(wanted, data.size)
    if count > MOST_LABELS:
        raise InputError(f"clusters is {count:,}; the limit is {MOST_LABELS:,}.")
    subject = f"dividing {data.size:,} items into {count:,} groups"
    require_matrix(subject, data.size * count, "Lower clusters.")
    return count


def k_means(data: TrainingSet, count: int, seed: int) -> Indices:
    """Return each item's cluster in the last view, which is usually the text."""
    from sklearn.cluster import KMeans

    view = data.views[-1]
    model = KMeans(count, n_init=4, random_state=seed, copy_x=False)
    return view.remember(("k-means", count, seed), lambda: model.fit_predict(view.centred()))
