"""The chapters of a project whose goal is not prediction."""

from collections.abc import Sequence

from dm_lib.core.words import count
from dm_lib.project.goals import sections
from dm_lib.project.goals.blocks import settings_grid
from dm_lib.project.goals.pursuit import Pursuit
from dm_lib.project.phases.privacy import filter_text, private_columns
from dm_lib.project.project import Project
from dm_lib.project.sections.review import PLANS
from dm_lib.report.brief import situation_blocks
from dm_lib.report.review import plan_blocks
from dm_lib.report.section import Answer, Block, Chart, Charts, Figures, Grid, Heading, Section, Text, missing

_NO_MODEL = missing("a model", "Fit one on the Modeling page.")


def objectives(project: Project) -> list[Block]:
    stated = project.business.brief.objectives
    objective, background = stated.objective.strip(), stated.background.strip()
    opening = Answer(objective) if objective else missing("the objective", "State it on the Business page.")
    return [opening, *[Text(background)] * bool(background)]


def situation(project: Project) -> list[Block]:
    return situation_blocks(project.business.brief)


def goal(project: Project) -> list[Block]:
    pursuit = _pursuit(project)
    measures = {measure.name: measure for measure in pursuit.goal.measures}
    rows = [[measures[bar.measure].demand(bar.value)] for bar in pursuit.release.bars]
    absent = missing("the success criteria", "State them on the Business page.")
    question = Answer(f"{pursuit.goal.title}. {pursuit.goal.question}")
    return [question, Grid([Heading("Success criteria")], rows) if rows else absent]


def preparation(project: Project) -> list[Section]:
    setups = _pursuit(project).setups
    if not (setup := setups.current):
        return [Section("Select data", [missing("the set-up", "Choose the columns on the Data page.")])]
    text = f"Every row of “{setup.table}” is used."
    if population := setup.body.population:
        test = filter_text(project, setup.table, population)
        text = f"Of “{setup.table}”, the rows {test} are used: {count(setup.body.rows, 'row')}."
    blocks: list[Block] = [Answer(text), settings_grid(setup.settings, "Set-up")]
    if stale := setups.stale(setup):
        blocks.append(Answer(f"{stale} Confirm the set-up on the Data page.", "warning"))
    return [Section("Select data", blocks), setups.preparation(setup)]


def modeling(project: Project) -> list[Section]:
    pursuit = _pursuit(project)
    if not (model := pursuit.models.selected):
        return [Section("Build model", [_NO_MODEL])]
    chosen = [
        Answer(f"{model.heading} is selected, of {count(len(pursuit.models.all), 'model')} fitted."),
        *sections.cautions(pursuit, model),
        sections.models(pursuit),
        settings_grid(pursuit.models.method(model), "Method"),
    ]
    return [*pursuit.models.sections(model, "modeling"), Section("Models and settings", chosen)]


def evaluation(project: Project) -> list[Section]:
    pursuit = _pursuit(project)
    if not (model := pursuit.models.selected):
        return [Section("Evaluate results", [_NO_MODEL])]
    tested = sections.criteria(pursuit, model)
    return [
        *pursuit.models.sections(model, "evaluation"),
        *[Section("Success criteria", tested)] * bool(tested),
        Section("Sign-off", [*sections.sign_off(project, pursuit, model), *sections.comments(pursuit)]),
    ]


def deployment(project: Project) -> list[Section]:
    pursuit = _pursuit(project)
    live = pursuit.release.live
    private = private_columns(project, live.setup.table) if live else ()
    found = [Section("Live model", [sections.live(pursuit), *sections.over_time(pursuit, private).blocks])]
    for kind, (title, name) in PLANS.items():
        plan = project.review.plan(kind)
        found.append(
            Section(title, plan_blocks(plan) if plan else [missing(name, "Write it on the Deployment page.")])
        )
    return found


def summary(project: Project) -> list[Section]:
    """What was found, with its figures and first chart; how far it holds; and who has signed."""
    pursuit = _pursuit(project)
    if not (model := pursuit.models.selected):
        return [Section("Result", [_NO_MODEL])]
    main = pursuit.models.sections(model, "modeling")[0].blocks
    found = [
        main[0],
        *sections.cautions(pursuit, model),
        *_first(main, Figures),
        *_first(main, Chart, Charts),
    ]
    judged = [sections.assessment(pursuit, model), *sections.criteria(pursuit, model)[1:]]
    signed = sections.sign_off(project, pursuit, model)[:1]
    return [Section("Result", found), Section("Assessment", [*judged, *signed])]


def _first(blocks: Sequence[Block], *kinds: type) -> list[Block]:
    return [block for block in blocks if isinstance(block, kinds)][:1]


def _pursuit(project: Project) -> Pursuit:
    return project.goals.of(project.goals.key)
