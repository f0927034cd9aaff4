from scsl_cli.common.settings import Positive
from scsl_cli.methods.cca import canonical_views
from scsl_cli.methods.core.kernels import KernelMethod
from scsl_cli.methods.core.parameters import estimator, ridge_parameter
from scsl_cli.methods.core.training import TrainingSet
from scsl_cli.methods.core.view import View


@estimator
class KCCA(KernelMethod):
    """Kernel CCA: regularised CCA on the Nyström features of both views."""

    name = "kcca"
    reference = "Akaho, 2001"

    ridge: Positive = ridge_parameter(1.0, (0.1, 1.0, 10.0, 100.0))

    def _directions(self, data: TrainingSet, count: int) -> list[View]:
        return canonical_views(self._kernel_features(data), self.ridge, count)
