"""The shape of the data, which explains a verdict and never decides one."""

from separatix.geometry._describe import Geometry, describe_geometry
from separatix.geometry._directions import View

__all__ = ["Geometry", "View", "describe_geometry"]
