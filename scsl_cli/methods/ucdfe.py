from scsl_cli.methods.cdfe import CDFE
from scsl_cli.methods.core.clusters import OnClusters
from scsl_cli.methods.core.parameters import estimator


@estimator
class UCDFE(OnClusters, CDFE):
    """CDFE with k-means clusters in place of the labels."""

    name = "ucdfe"
