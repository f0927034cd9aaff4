"""Cross-modal retrieval with SCSL and its baselines. The names in `__all__` are the public API."""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING

from scsl_cli.common.version import __version__  # noqa: F401
from scsl_cli.methods import registry as _registry

_FUNCTIONS = {
    "run": "scsl_cli.api",
    "load_dataset": "scsl_cli.datasets.dataset",
    "load_model": "scsl_cli.methods.model_files",
    "mean_average_precision": "scsl_cli.retrieval.evaluation",
    "evaluate_embeddings": "scsl_cli.retrieval.evaluation",
}
_METHODS = {location.partition(":")[2]: name for name, location in _registry.METHOD_NAMES.items()}

__all__ = [*_FUNCTIONS, *_METHODS]

# Editors read the imports. At run time each waits for its first use, so that --help is quick.
if TYPE_CHECKING:
    from scsl_cli.api import run as run
    from scsl_cli.datasets.dataset import load_dataset as load_dataset
    from scsl_cli.methods.deep.acmr import ACMR as ACMR
    from scsl_cli.methods.deep.contrastive import Contrastive as Contrastive
    from scsl_cli.methods.deep.dcca import DCCA as DCCA
    from scsl_cli.methods.deep.dcca import DCCAE as DCCAE
    from scsl_cli.methods.deep.dcmh import DCMH as DCMH
    from scsl_cli.methods.deep.dgcpn import DGCPN as DGCPN
    from scsl_cli.methods.deep.djsrh import DJSRH as DJSRH
    from scsl_cli.methods.deep.dscmr import DSCMR as DSCMR
    from scsl_cli.methods.deep.mrl import MRL as MRL
    from scsl_cli.methods.deep.nrch import NRCH as NRCH
    from scsl_cli.methods.deep.rcl import RCL as RCL
    from scsl_cli.methods.deep.rshnl import RSHNL as RSHNL
    from scsl_cli.methods.deep.sdml import SDML as SDML
    from scsl_cli.methods.deep.ucch import UCCH as UCCH
    from scsl_cli.methods.hashing.alech import ALECH as ALECH
    from scsl_cli.methods.hashing.batch import BATCH as BATCH
    from scsl_cli.methods.hashing.cmfh import CMFH as CMFH
    from scsl_cli.methods.hashing.cmfh import LCMFH as LCMFH
    from scsl_cli.methods.hashing.dch import DCH as DCH
    from scsl_cli.methods.hashing.dlfh import DLFH as DLFH
    from scsl_cli.methods.hashing.dlfh import KDLFH as KDLFH
    from scsl_cli.methods.hashing.lemon import LEMON as LEMON
    from scsl_cli.methods.hashing.lssh import LSSH as LSSH
    from scsl_cli.methods.hashing.ocmfh import OCMFH as OCMFH
    from scsl_cli.methods.hashing.scratch import SCRATCH as SCRATCH
    from scsl_cli.methods.hashing.seph import SePH as SePH
    from scsl_cli.methods.hashing.spectral import CVH as CVH
    from scsl_cli.methods.hashing.spectral import SCMOrth as SCMOrth
    from scsl_cli.methods.hashing.spectral import SCMSeq as SCMSeq
    from scsl_cli.methods.model_files import load_model as load_model
    from scsl_cli.methods.ppr.hashing import PPRHash as PPRHash
    from scsl_cli.methods.ppr.model import PPR as PPR
    from scsl_cli.methods.precomputed import Precomputed as Precomputed
    from scsl_cli.methods.saved import Saved as Saved
    from scsl_cli.methods.scsl.model import SCSL as SCSL
    from scsl_cli.methods.subspace.cca import CCA as CCA
    from scsl_cli.methods.subspace.cca import CCA3V as CCA3V
    from scsl_cli.methods.subspace.cca import MCCA as MCCA
    from scsl_cli.methods.subspace.clustered import UCDFE as UCDFE
    from scsl_cli.methods.subspace.clustered import UGMLDA as UGMLDA
    from scsl_cli.methods.subspace.clustered import UGMMFA as UGMMFA
    from scsl_cli.methods.subspace.covariance import BLM as BLM
    from scsl_cli.methods.subspace.covariance import GMBLM as GMBLM
    from scsl_cli.methods.subspace.covariance import PLS as PLS
    from scsl_cli.methods.subspace.discriminant import CDFE as CDFE
    from scsl_cli.methods.subspace.discriminant import GMLDA as GMLDA
    from scsl_cli.methods.subspace.discriminant import GMMFA as GMMFA
    from scsl_cli.methods.subspace.discriminant import MvDA as MvDA
    from scsl_cli.methods.subspace.identity import Identity as Identity
    from scsl_cli.methods.subspace.kernel import KCCA as KCCA
    from scsl_cli.methods.subspace.kernel import KPLS as KPLS
    from scsl_cli.methods.subspace.least_squares import JFSSL as JFSSL
    from scsl_cli.methods.subspace.least_squares import LCFS as LCFS
    from scsl_cli.methods.subspace.least_squares import Regression as Regression
    from scsl_cli.methods.subspace.ml_cca import MLCCA as MLCCA
    from scsl_cli.methods.subspace.scsm import SCSM as SCSM
    from scsl_cli.methods.subspace.semantic import SCM as SCM
    from scsl_cli.methods.subspace.semantic import SM as SM
    from scsl_cli.retrieval.evaluation import evaluate_embeddings as evaluate_embeddings
    from scsl_cli.retrieval.evaluation import mean_average_precision as mean_average_precision
else:

    def __getattr__(name: str) -> object:
        if name in _FUNCTIONS:
            return getattr(_import_module(_FUNCTIONS[name]), name)
        if name in _METHODS:
            return _registry.method_class(_METHODS[name])
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
