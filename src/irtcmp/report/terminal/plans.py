"""A plan in a terminal: what would be computed, and why the rest would not."""

from rich.text import Text

from irtcmp.comparison import Plan
from irtcmp.report.remarks import merged
from irtcmp.report.terminal.text import Lines, bullets, heading, table


def plan_lines(plan: Plan) -> Lines:
    models = list({cell.model.name: cell.model for cell in plan.cells}.values())
    families = [dict.fromkeys(kind.family.kind for kind in model.item_types) for model in models]
    lines = heading("Models") + table(
        [
            ("model", [model.name for model in models]),
            ("family", [", ".join(kinds) for kinds in families]),
            ("structure", [model.structure.kind for model in models]),
            ("factors", [str(model.n_factors) for model in models]),
            ("parameters", [f"{model.n_parameters:,}" for model in models]),
        ],
        left=3,
    )
    obstacles = []
    for backend in dict.fromkeys(cell.label for cell in plan.cells):
        cells = [cell for cell in plan.cells if cell.label == backend]
        grid = [("fit", [_tick(cell.unsupported) for cell in cells])]
        obstacles += [(cell.name, cell.unsupported) for cell in cells if cell.unsupported]
        for column in cells[0].columns:
            grid.append(
                (column.label.replace(" ", "\n"), [_tick(c.columns[column]) for c in cells])
            )
            reasons = {c.name: c.columns[column] for c in cells if not c.unsupported}
            alike = len(set(reasons.values())) == 1
            obstacles += [
                (column.label if alike else f"{column.label} of {name}", reason)
                for name, reason in reasons.items()
                if reason
            ]
        lines += heading(f"Plan for {backend}")
        lines += table([("model", [cell.model.name for cell in cells]), *grid])
    notes = [(model.name, note) for model in models for note in model.notes]
    return lines + bullets("Notes", merged(notes)) + bullets("Not supported", merged(obstacles))


def _tick(obstacle: str | None) -> Text:
    return Text("no", "yellow") if obstacle else Text("yes", "green")
