"""Every method by name. A method's module is imported only when it is asked for."""

from importlib import import_module
from typing import TYPE_CHECKING

from scsl_cli.common.errors import InputError, suggestion

if TYPE_CHECKING:
    from scsl_cli.methods.base import Method

# Maps each name in configs to a module of this package and its class.
METHOD_NAMES = {
    "scsl": "scsl.model:SCSL",
    "cca": "subspace.cca:CCA",
    "kcca": "subspace.kernel:KCCA",
    "cca-3v": "subspace.cca:CCA3V",
    "blm": "subspace.covariance:BLM",
    "pls": "subspace.covariance:PLS",
    "kpls": "subspace.kernel:KPLS",
    "gmlda": "subspace.discriminant:GMLDA",
    "scm": "subspace.semantic:SCM",
    "jfssl": "subspace.least_squares:JFSSL",
    "ml-cca": "subspace.ml_cca:MLCCA",
    "scsm": "subspace.scsm:SCSM",
    "gmblm": "subspace.covariance:GMBLM",
    "gmmfa": "subspace.discriminant:GMMFA",
    "cdfe": "subspace.discriminant:CDFE",
    "lcfs": "subspace.least_squares:LCFS",
    "ucdfe": "subspace.clustered:UCDFE",
    "ugmlda": "subspace.clustered:UGMLDA",
    "ugmmfa": "subspace.clustered:UGMMFA",
    "sm": "subspace.semantic:SM",
    "regression": "subspace.least_squares:Regression",
    "ppr": "ppr.model:PPR",
    "precomputed": "precomputed:Precomputed",
    "saved": "saved:Saved",
    "mcca": "subspace.cca:MCCA",
    "mvda": "subspace.discriminant:MvDA",
    "identity": "subspace.identity:Identity",
    "cvh": "hashing.spectral:CVH",
    "scm-seq": "hashing.spectral:SCMSeq",
    "scm-orth": "hashing.spectral:SCMOrth",
    "cmfh": "hashing.cmfh:CMFH",
    "lssh": "hashing.lssh:LSSH",
    "seph": "hashing.seph:SePH",
    "dch": "hashing.dch:DCH",
    "dlfh": "hashing.dlfh:DLFH",
    "kdlfh": "hashing.dlfh:KDLFH",
    "scratch": "hashing.scratch:SCRATCH",
    "batch": "hashing.batch:BATCH",
    "lcmfh": "hashing.cmfh:LCMFH",
    "alech": "hashing.alech:ALECH",
    "lemon": "hashing.lemon:LEMON",
    "ocmfh": "hashing.ocmfh:OCMFH",
    "ppr-hash": "ppr.hashing:PPRHash",
    "dcca": "deep.dcca:DCCA",
    "dccae": "deep.dcca:DCCAE",
    "acmr": "deep.acmr:ACMR",
    "dscmr": "deep.dscmr:DSCMR",
    "dcmh": "deep.dcmh:DCMH",
    "contrastive": "deep.contrastive:Contrastive",
    "rcl": "deep.rcl:RCL",
    "djsrh": "deep.djsrh:DJSRH",
    "dgcpn": "deep.dgcpn:DGCPN",
    "ucch": "deep.ucch:UCCH",
    "mrl": "deep.mrl:MRL",
    "rshnl": "deep.rshnl:RSHNL",
    "nrch": "deep.nrch:NRCH",
    "sdml": "deep.sdml:SDML",
}

ALL = "all"
FAMILIES = ("subspace", "hashing", "deep")


def family_of(name: str) -> str | None:
    """Return the family of a method, or None for a user's class, embeddings or model.

    Every network is `deep`, even if it gives codes. Of the other methods, those that give codes are
    `hashing`, and the rest are `subspace`.
    """
    if name not in METHOD_NAMES or name in ("precomputed", "saved"):
        return None
    module = METHOD_NAMES[name].partition(":")[0].split(".")
    return next((family for family in FAMILIES if family in module), "subspace")


def is_in_group(name: str, group: str) -> bool:
    """Return whether a method is one of those that --method names by `all` or by a family."""
    return group.lower() in (ALL, family_of(name))


def method_class(name: str) -> "type[Method]":
    """Import and return the class of a built-in method, by its name in configs."""
    if name not in METHOD_NAMES:
        raise InputError(f"{name} is not a method. {suggestion(name, METHOD_NAMES)}")
    module, _, class_name = METHOD_NAMES[name].partition(":")
    return getattr(import_module(f"scsl_cli.methods.{module}"), class_name)
