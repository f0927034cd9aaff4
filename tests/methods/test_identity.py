import numpy as np
import pytest

from scsl_cli import Identity, load_model
from scsl_cli.methods.model_files import save_model
from scsl_cli.numerics.preprocessing import Preprocessing
from scsl_cli.numerics.training import TrainingSet
from tests.support.samples import sample, unit

NO_ROWS = TrainingSet.from_arrays([np.zeros((0, 6))] * 2, np.zeros((0, 0), np.uint8))


def test_with_no_training_rows_it_gives_the_preprocessed_features(tmp_path):
    data = NO_ROWS.preprocessed([[Preprocessing("l2")], []])
    save_model(Identity().fit_shared(data, ["image", "text"]), tmp_path / "model.h5")
    (image, text), _ = sample(widths=(6, 6))
    assert np.allclose(
        load_model(tmp_path / "model.h5").transform([image, text]), [unit(image), text]
    )


def test_a_step_that_must_be_fitted_asks_for_training_rows():
    with pytest.raises(ValueError, match="standardize is fitted on training rows"):
        NO_ROWS.preprocessed([[Preprocessing("standardize")], []])


def test_views_of_different_widths_are_refused():
    with pytest.raises(ValueError, match="image has 12, text has 8 features"):
        Identity().fit(dict(zip(["image", "text"], sample()[0], strict=True)))
