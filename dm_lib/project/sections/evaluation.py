"""The decision that a model supports."""

from dm_lib.project.modeling import Candidate
from dm_lib.project.project import Project
from dm_lib.report.lift import recommendation_section
from dm_lib.report.modeling import later_warning
from dm_lib.report.section import Answer, Section


def recommendation(project: Project, candidate: Candidate) -> Section:
    evaluation = project.evaluation
    tried_later = candidate.design.settings.by_time and evaluation.is_open(candidate)
    lasting = tried_later or not later_warning(candidate.result)
    section = recommendation_section(
        evaluation.policy(candidate), evaluation.best_evidence(candidate), lasting
    )
    answer, *rest = section.blocks
    doubted = project.modeling.stale(candidate) or project.modeling.open_questions(candidate)
    if doubted and isinstance(answer, Answer) and answer.tone == "good":
        return Section(section.title, [Answer(answer.text), *rest])
    return section
