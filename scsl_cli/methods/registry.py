"""Every method by name. A method's module is imported only when it is asked for."""

from importlib import import_module
from typing import TYPE_CHECKING

from scsl_cli.common.errors import InputError, suggestion

if TYPE_CHECKING:
    from scsl_cli.methods.core.method import Method

# The name in configs, which is also the module's (with _ for -), and the class.
METHOD_NAMES = {
    "scsl": "SCSL",
    "cca": "CCA",
    "kcca": "KCCA",
    "cca-3v": "CCA3V",
    "blm": "BLM",
    "pls": "PLS",
    "kpls": "KPLS",
    "gmlda": "GMLDA",
    "scm": "SCM",
    "jfssl": "JFSSL",
    "ml-cca": "MLCCA",
    "scsm": "SCSM",
    "gmblm": "GMBLM",
    "gmmfa": "GMMFA",
    "cdfe": "CDFE",
    "lcfs": "LCFS",
    "ucdfe": "UCDFE",
    "ugmlda": "UGMLDA",
    "ugmmfa": "UGMMFA",
    "sm": "SM",
    "regression": "Regression",
    "ppr": "PPR",
    "precomputed": "Precomputed",
}


def method_class(name: str) -> "type[Method]":
    if name not in METHOD_NAMES:
        raise InputError(f"{name} is not a method. {suggestion(name, METHOD_NAMES)}")
    module = import_module(f"scsl_cli.methods.{name.replace('-', '_')}")
    return getattr(module, METHOD_NAMES[name])
