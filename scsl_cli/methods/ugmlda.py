from scsl_cli.methods.core.clusters import OnClusters
from scsl_cli.methods.core.parameters import estimator
from scsl_cli.methods.gmlda import GMLDA


@estimator
class UGMLDA(OnClusters, GMLDA):
    """GMLDA with k-means clusters in place of the labels."""

    name = "ugmlda"
