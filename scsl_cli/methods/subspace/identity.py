"""Zero-shot retrieval, on features that already share a space."""

from scsl_cli.common.errors import InputError
from scsl_cli.methods.base import Method
from scsl_cli.methods.parameters import estimator
from scsl_cli.numerics.training import TrainingSet
from scsl_cli.numerics.view import View


@estimator
class Identity(Method):
    """Zero-shot retrieval compares the features as they are, after preprocessing.

    It is for views of equal width that one joint model, such as CLIP or SigLIP, has put in the same
    space. It learns nothing, has no parameters, and needs neither labels nor training items.
    `transform` returns each view's features.

    Example:
        >>> from scsl_cli import Identity
        >>> image, text = Identity().fit_transform([[[3, 4]], [[0, 2]]])
        >>> image, text
        (array([[3., 4.]]), array([[0., 2.]]))
    """

    name = "identity"
    title = "Zero-shot"
    reference = "the features as they are"
    nature = "the features compared as they are, with no training"
    supervised = False
    two_views_only = False
    trains = False

    def learn(self, data: TrainingSet) -> list[View]:
        widths = dict(zip(self.view_names_, (view.width for view in data.views), strict=True))
        if len(set(widths.values())) > 1:
            listed = ", ".join(f"{name} has {width:,}" for name, width in widths.items())
            raise InputError(
                f"identity needs views of one width, and {listed} features. "
                "Encode them with one joint model, or choose a method that learns, such as cca."
            )
        return data.views

    def _check_training_set(self, data: TrainingSet) -> None:
        if len(data.views) < 2:
            super()._check_training_set(data)
