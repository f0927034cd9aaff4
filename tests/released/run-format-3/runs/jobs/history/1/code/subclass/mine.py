import numpy as np

from scsl_cli import CCA


class Mine:
    grid = {"ridge": (0.1, 10, 1000)}  # noqa: RUF012

    def __init__(self, ridge=1.0):
        self.ridge = ridge

    def fit(self, views, labels):
        self.weights = {
            view: np.linalg.solve(x.T @ x + self.ridge * np.eye(x.shape[1]), x.T @ labels)
            for view, x in views.items()
        }

    def transform_view(self, view, rows):
        return rows @ self.weights[view]

    def get_state(self):
        return self.weights

    def set_state(self, state):
        self.weights = state


class Subclass(CCA):
    pass
