"""Methods whose whole model is a chain of fixed steps for each view."""

import numpy as np

from scsl_cli.common.arrays import Matrix, row_blocks
from scsl_cli.common.threads import map_blocks
from scsl_cli.methods.base import Method, Role
from scsl_cli.methods.parameters import estimator
from scsl_cli.numerics.steps import Mapped


@estimator
class ChainedMethod(Method):
    """`learn` returns each view already embedded. Queries also go through `query_chain_`."""

    def embed_rows(self, view: int, rows: Mapped, role: Role) -> Matrix:
        if role == "query":
            rows = Mapped(rows.raw, rows.steps + self.query_chain_)
        blocks = row_blocks(*rows.raw.shape)
        return np.concatenate(list(map_blocks(rows.__getitem__, blocks)), dtype=np.float64)
