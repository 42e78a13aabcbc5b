"""What the probes and the diagnostic share as scikit-learn estimators."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import ClassifierTags, RegressorTags, Tags
from sklearn.utils.validation import validate_data

from separatix.data.inputs import check_features
from separatix.data.targets import Target


class Predictor(BaseEstimator):
    """A classifier or a regressor, as ``target_mode`` says."""

    target_mode: str
    preprocessor: Any

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.target_tags.required = True
        if self.target_mode == "regression":
            tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()
            tags.target_tags.multi_output = True
        else:
            tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags(multi_label=True)
        return tags

    def _is_classifier(self) -> bool:
        return self.target_mode != "regression"

    def _remember(self, X: Any, target: Target) -> None:
        """Set the attributes that describe the training data."""
        validate_data(self, _head(X), skip_check_array=True)
        self.__dict__.pop("classes_", None)
        if target.kind == "singlelabel":
            self.classes_: Any = target.names
        elif target.kind == "multilabel":
            self.classes_ = [np.array([0, 1]) for _ in target.names]

    def _check_new(self, X: Any) -> Any:
        X = check_features(X, raw=self.preprocessor is not None)
        validate_data(self, _head(X), skip_check_array=True, reset=False)
        return X


def _head(X: Any) -> Any:
    """scikit-learn refuses frames whose names repeat or mix types; such a frame is matched by position."""
    names = list(getattr(X, "columns", ()))
    plain = all(type(name) is str for name in names) and len(set(names)) == len(names)
    return X if plain else np.empty((1, len(names)))
