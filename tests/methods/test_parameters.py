"""A parameter is declared once, on a built-in method or on a user's subclass."""

import pydoc
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pytest
from sklearn.base import BaseEstimator, clone
from sklearn.linear_model import Ridge

from scsl_cli import CCA, DCH
from scsl_cli.common.errors import InputError
from scsl_cli.methods.parameters import estimator, parameter, parameters_of
from scsl_cli.methods.sklearn_interface import Estimator
from tests.support.samples import sample


def test_help_gives_each_parameters_meaning_choices_and_detail():
    text = " ".join(pydoc.render_doc(DCH, renderer=pydoc.plaintext).replace("|", "").split())
    assert (
        "Args: bits: length of the codes. database: how gallery items are encoded. "
        "Choices: 'view', 'learnt'. The authors use 'learnt'. classifier_penalty:"
    ) in text
    assert text.index("Minimises") < text.index("Args:") < text.index("Example:")


def test_an_undecorated_subclass_documents_what_it_inherits():
    class Mine(CCA):
        """My method."""

    assert Mine.__doc__.startswith("My method.\n\nArgs:\n    dim: dimensions of the shared space.")


@pytest.mark.parametrize("decorate", [estimator, dataclass(kw_only=True)])
def test_a_decorated_subclass_documents_its_own_parameters_too(decorate):
    @decorate
    class Mine(CCA):
        """My method."""

        side: Literal["left", "right"] = parameter("left", "where to look", detail="Try both.")

    assert "\n    dim: dimensions" in Mine.__doc__ and "side" not in CCA.__doc__
    assert Mine.__doc__.endswith("side: where to look. Choices: 'left', 'right'. Try both.")


def test_a_subclass_that_describes_or_builds_itself_keeps_its_docstring():
    class Described(CCA):
        """Args: my own."""

    class Built(CCA):
        """Takes nothing."""

        def __init__(self):
            super().__init__(dim=2)

    assert (Described.__doc__, Built.__doc__) == ("Args: my own.", "Takes nothing.")


@estimator
class Plain(CCA):
    """Its fields were not declared with `parameter`."""

    scale: "float" = 2.0
    width: int = None
    sizes: list[int] = field(default_factory=lambda: [3])
    start: np.ndarray | None = None
    cache: dict = field(default_factory=dict, init=False)


def test_a_plain_field_is_a_parameter():
    declared = parameters_of(Plain)
    assert list(declared) == ["dim", "ridge", "power", "scale", "width", "sizes", "start"]
    assert (declared["scale"].meaning, declared["scale"].grid) == ("", ())
    assert (declared["sizes"].default, declared["sizes"].takes_lists) == ([3], True)
    assert (declared["scale"].coerce("0.5"), declared["width"].coerce("7")) == (0.5, 7)
    with pytest.raises(InputError, match="'wide' is not allowed"):
        declared["width"].coerce("wide")

    start = np.ones(2)
    model = Plain(dim=2, start=start).fit(sample()[0])
    assert model.width is None and model.start is start


def test_parameters_are_got_and_set_as_scikit_learn_does():
    class Outer(Estimator):
        def __init__(self, inner=None, weight=1):
            self.inner, self.weight = inner, weight

    class Peer(BaseEstimator):
        __init__ = Outer.__init__

    changes = {"inner__alpha": 3, "inner": Ridge(), "weight": 2}
    ours, peer = (clone(kind(Ridge(tol=1)).set_params(**changes)) for kind in (Outer, Peer))
    assert repr(ours) == "Outer(inner=Ridge(alpha=3), weight=2)"
    assert repr(sorted(ours.get_params().items())) == repr(sorted(peer.get_params().items()))
    with pytest.raises(ValueError, match="wieght is not a parameter of Outer"):
        ours.set_params(wieght=1)
