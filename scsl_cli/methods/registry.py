"""Every method by name. A method's module is imported only when it is asked for."""

from importlib import import_module
from typing import TYPE_CHECKING

from scsl_cli.common.errors import InputError, suggestion

if TYPE_CHECKING:
    from scsl_cli.methods.base import Method

# Maps each name in configs to a module of this package and its class.
METHOD_NAMES = {
    "scsl": "scsl:SCSL",
    "cca": "subspace.cca:CCA",
    "kcca": "subspace.kcca:KCCA",
    "cca-3v": "subspace.cca_3v:CCA3V",
    "blm": "subspace.blm:BLM",
    "pls": "subspace.pls:PLS",
    "kpls": "subspace.kpls:KPLS",
    "gmlda": "subspace.gmlda:GMLDA",
    "scm": "subspace.scm:SCM",
    "jfssl": "subspace.jfssl:JFSSL",
    "ml-cca": "subspace.ml_cca:MLCCA",
    "scsm": "subspace.scsm:SCSM",
    "gmblm": "subspace.gmblm:GMBLM",
    "gmmfa": "subspace.gmmfa:GMMFA",
    "cdfe": "subspace.cdfe:CDFE",
    "lcfs": "subspace.lcfs:LCFS",
    "ucdfe": "subspace.ucdfe:UCDFE",
    "ugmlda": "subspace.ugmlda:UGMLDA",
    "ugmmfa": "subspace.ugmmfa:UGMMFA",
    "sm": "subspace.sm:SM",
    "regression": "subspace.regression:Regression",
    "ppr": "ppr:PPR",
    "precomputed": "precomputed:Precomputed",
    "mcca": "subspace.mcca:MCCA",
    "mvda": "subspace.mvda:MvDA",
    "identity": "subspace.identity:Identity",
    "cvh": "hashing.cvh:CVH",
    "scm-seq": "hashing.scm:SCMSeq",
    "scm-orth": "hashing.scm:SCMOrth",
    "cmfh": "hashing.cmfh:CMFH",
    "lssh": "hashing.lssh:LSSH",
    "seph": "hashing.seph:SePH",
    "dch": "hashing.dch:DCH",
    "dlfh": "hashing.dlfh:DLFH",
    "kdlfh": "hashing.dlfh:KDLFH",
    "scratch": "hashing.scratch:SCRATCH",
    "batch": "hashing.batch:BATCH",
    "lcmfh": "hashing.lcmfh:LCMFH",
    "ppr-hash": "ppr.hashing:PPRHash",
    "dcca": "deep.dcca:DCCA",
    "dccae": "deep.dcca:DCCAE",
    "acmr": "deep.acmr:ACMR",
    "dscmr": "deep.dscmr:DSCMR",
    "dcmh": "deep.dcmh:DCMH",
    "contrastive": "deep.contrastive:Contrastive",
}


def method_class(name: str) -> "type[Method]":
    if name not in METHOD_NAMES:
        raise InputError(f"{name} is not a method. {suggestion(name, METHOD_NAMES)}")
    module, _, class_name = METHOD_NAMES[name].partition(":")
    return getattr(import_module(f"scsl_cli.methods.{module}"), class_name)
