from scsl_cli.methods.core.kernels import KernelMethod
from scsl_cli.methods.core.parameters import estimator
from scsl_cli.methods.core.training import TrainingSet
from scsl_cli.methods.core.view import View
from scsl_cli.methods.pls import predictive_views


@estimator
class KPLS(KernelMethod):
    """Kernel PLS: partial least squares on the Nyström features of both views.

    The original has a kernel on the predictor alone and no embedding for the second view.
    """

    name = "kpls"
    reference = "Rosipal and Trejo, 2001"

    def _directions(self, data: TrainingSet, count: int) -> list[View]:
        return predictive_views(self._kernel_features(data), count)
