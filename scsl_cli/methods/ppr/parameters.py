"""The parameters that PPR and its codes share."""

from typing import Annotated, Any

from pydantic import AfterValidator

from scsl_cli.common.errors import InputError
from scsl_cli.common.labels import Relevance
from scsl_cli.methods.parameters import parameter

Rule = Annotated[Any, AfterValidator(lambda rule: Relevance.parse(rule).as_written())]


def rule_parameter() -> Any:
    meaning = "the rule to rank for; by default the run's"
    return parameter("any", meaning, sweep=("any", "exact", "contains"))


def landmarks_parameter() -> Any:
    return parameter(3000, "Nyström landmarks", sweep=(500, 1000, 2000, 3000))


def label_rule(method: str, written: Any) -> Relevance:
    """The rule, which must be one on labels."""
    rule = Relevance.parse(written)
    if rule.kind == "pair":
        raise InputError(
            f"{method} predicts labels, and under relevance: pair they do not count. Choose a "
            f"method that learns from pairs, such as cca, or give the {method} row its own rule "
            "to rank for, such as relevance: any."
        )
    return rule
