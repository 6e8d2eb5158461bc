"""The orchestrator: plan a model x backend x index grid, run it, and judge the results.

    plan = make_plan(responses, models, backends, indices, rule, seed)
    comparison = run_plan(plan, jobs=1, inspect=lambda fit: fit.point)

That runs in memory. To fit elsewhere, pass `executor=`; to keep files, `store=RunDirectory(...)`.
A study sends whole replications to its workers, each of which calls the two functions above:
`comparison.fit_results`, `.index_results`, `.decisions` and `.headline` are small and picklable.
`Folder` is an output folder with a lock, atomic writes and no overwriting of others' files.
"""

from irtcmp.comparison.crew import Watcher, thread_count
from irtcmp.comparison.directory import RunDirectory, open_comparison
from irtcmp.comparison.folder import Folder
from irtcmp.comparison.plan import Plan, make_plan
from irtcmp.comparison.records import (
    Agreement,
    Column,
    DataSummary,
    Decision,
    FitResult,
    Headline,
    IndexResult,
    TestResult,
)
from irtcmp.comparison.request import plan_request
from irtcmp.comparison.result import Comparison
from irtcmp.comparison.running import run_plan
from irtcmp.comparison.store import Store

__all__ = [
    "Agreement",
    "Column",
    "Comparison",
    "DataSummary",
    "Decision",
    "FitResult",
    "Folder",
    "Headline",
    "IndexResult",
    "Plan",
    "RunDirectory",
    "Store",
    "TestResult",
    "Watcher",
    "make_plan",
    "open_comparison",
    "plan_request",
    "run_plan",
    "thread_count",
]
