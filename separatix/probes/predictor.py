"""What the probes and the diagnostic share as scikit-learn estimators."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import ClassifierTags, RegressorTags, Tags
from sklearn.utils.validation import validate_data

from separatix._cohort.inputs import check_features
from separatix._targets import Target
from separatix.data.tables import Features, check_column_order, column_labels


class Predictor(BaseEstimator):
    """A classifier or a regressor, as ``target_mode`` says."""

    target_mode: str
    preprocessor: Any

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = True
        tags.target_tags.required = True
        if self._is_classifier():
            tags.estimator_type = "classifier"
            tags.classifier_tags = ClassifierTags(multi_label=True)
        else:
            tags.estimator_type = "regressor"
            tags.regressor_tags = RegressorTags()
            tags.target_tags.multi_output = True
        return tags

    def _is_classifier(self) -> bool:
        return self.target_mode in ("classification", "auto")

    def _remember(self, X: Features, target: Target) -> None:
        """Set the attributes that describe the training data."""
        validate_data(self, _as_validated(X), skip_check_array=True)
        self._column_labels = column_labels(X)
        self.__dict__.pop("classes_", None)
        self.__dict__.update(target.fitted_attributes())

    def _check_new(self, X: Any) -> Features:
        X = check_features(X, raw=self.preprocessor is not None)
        validate_data(self, _as_validated(X), skip_check_array=True, reset=False)
        check_column_order(self._column_labels, X)
        return X


def _as_validated(X: Features) -> Features:
    """scikit-learn refuses frames whose names repeat or mix types, so it sees only their width."""
    labels = column_labels(X) or ()
    is_plain = all(type(label) is str for label in labels) and len(set(labels)) == len(labels)
    return X if is_plain else np.empty((1, len(labels)))
