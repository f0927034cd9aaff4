"""What scikit-learn expects of an estimator, without that library, which takes a second to load."""

import inspect
from typing import Any, Self

from scsl_cli.common.errors import InputError, suggestion


class Estimator:
    """Gives and takes its constructor's parameters, which is all that `clone` needs."""

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the constructor's parameters and, if `deep`, those of estimators among them."""
        params = {}
        for name in sorted(self._defaults()):
            params[name] = value = getattr(self, name)
            if deep and hasattr(value, "get_params") and not isinstance(value, type):
                params |= {f"{name}__{key}": inner for key, inner in value.get_params().items()}
        return params

    def set_params(self, **params: Any) -> Self:
        """Set parameters by the names that `get_params` gives, and return the estimator."""
        known = self.get_params(deep=False)
        for key in sorted(params):  # an inner estimator before its own parameters
            name, _, inner = key.partition("__")
            if name not in known:
                hint = suggestion(name, known)
                raise InputError(f"{name} is not a parameter of {type(self).__name__}. {hint}")
            if inner:
                getattr(self, name).set_params(**{inner: params[key]})
            else:
                setattr(self, name, params[key])
        return self

    def __repr__(self) -> str:
        defaults, params = self._defaults(), self.get_params(deep=False)
        changed = [f"{k}={v!r}" for k, v in params.items() if repr(v) != repr(defaults.get(k))]
        return f"{type(self).__name__}({', '.join(changed)})"

    def __sklearn_tags__(self) -> Any:  # for `check_is_fitted`
        from sklearn.utils import Tags, TargetTags

        return Tags(estimator_type=None, target_tags=TargetTags(required=False))

    @classmethod
    def _defaults(cls) -> dict[str, Any]:
        _, *taken = inspect.signature(cls.__init__).parameters.values()
        return {p.name: p.default for p in taken if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)}
