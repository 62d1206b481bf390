"""One model's errors, and its bias and variance."""

from dm_lib.evaluate.measures import MEASURES, leading
from dm_lib.project.learning_curve import stored_curve
from dm_lib.project.modeling import Candidate
from dm_lib.project.project import Project
from dm_lib.report.assessment import assessment_section, learning_section
from dm_lib.report.palette import REFERENCE, SERIES
from dm_lib.report.section import Section


def colour(project: Project, candidate: Candidate) -> str:
    """A model keeps its colour in every chart."""
    names = [each.name for each in project.modeling.candidates]
    return REFERENCE if candidate.is_reference else SERIES[names.index(candidate.name) % len(SERIES)]


def errors(project: Project, candidate: Candidate, cutoff: float = 0.5, dots: bool = True) -> Section:
    features = len(project.modeling.model(candidate).recipe.origins)
    return assessment_section(
        project.modeling.predictions(candidate), colour(project, candidate), features, cutoff, dots
    )


def bias_and_variance(project: Project, candidate: Candidate) -> Section | None:
    """None until the learning curve has been worked out."""
    if not (curve := stored_curve(project, candidate)):
        return None
    code, baseline = leading(candidate.design.task), project.modeling.baseline(candidate)
    nothing = baseline.result.validation[code] if baseline else 0.5  # format 1 had AUC alone, and no baseline
    return learning_section(curve, MEASURES[code], nothing, colour(project, candidate))
