from scsl_cli.common.settings import Count, NonNegative
from scsl_cli.methods.cca import canonical_views
from scsl_cli.methods.core.method import DEFAULT_DIM
from scsl_cli.methods.core.parameters import estimator, parameter, ridge_parameter
from scsl_cli.methods.core.training import TrainingSet
from scsl_cli.methods.core.view import View
from scsl_cli.methods.sm import SM


@estimator
class SCM(SM):
    """Semantic correlation matching: semantic matching on the output of CCA."""

    name = "scm"
    reference = "Rasiwasia et al., ACM MM 2010; Costa Pereira et al., TPAMI 2014"
    two_views_only = True

    dim: Count = parameter(DEFAULT_DIM, "dimensions of CCA's space", sweep=(5, 10, 15, 20))
    ridge: NonNegative = ridge_parameter(1.0, (1e-4, 1e-2, 1.0, 10.0, 100.0))

    def _features(self, data: TrainingSet) -> list[View]:
        key = (self.ridge, self.dim)
        views = data.shared("canonical", key, lambda: canonical_views(data.views, *key))
        self._capped_dim(self.dim, views[0].width)
        return views
