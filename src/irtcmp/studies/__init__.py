"""Simulation studies: comparisons by the thousand, on data whose truth is known.

document -> `Design` of cells -> a record per replication -> tables
"""

from irtcmp.studies.cells import Design
from irtcmp.studies.design import load_design
from irtcmp.studies.directory import StudyDirectory
from irtcmp.studies.result import Study
from irtcmp.studies.spec import StudySpec

__all__ = ["Design", "Study", "StudyDirectory", "StudySpec", "load_design"]
