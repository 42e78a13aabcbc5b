"""The shape of the data, which explains a verdict and never decides one."""

from separatix.geometry.describe import Geometry, describe_geometry
from separatix.geometry.view import View

__all__ = ["Geometry", "View", "describe_geometry"]
