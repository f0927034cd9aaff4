from scsl_cli.methods.core.clusters import OnClusters
from scsl_cli.methods.core.parameters import estimator
from scsl_cli.methods.gmmfa import GMMFA


@estimator
class UGMMFA(OnClusters, GMMFA):
    """GMMFA with k-means clusters in place of the labels."""

    name = "ugmmfa"
