"""Store a small model file in today's format, from generated data: `python -m tests.formats.make_model`.

Run it once, when the format's number goes up. A stored file is never made again.
"""

import sys
import tempfile
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from dm_lib.export.portable import FORMAT
from dm_lib.learn.combinations import Chain, Voting
from dm_lib.learn.learners.boosting import Boosting
from dm_lib.project.portable import model_file
from tests.export.members import members, members_project
from tests.support import learners, scores_of


def make(archive, folder):
    """The model is a vote among many families. Its expected scores are the project's own."""
    project = members_project(folder, "logistic", rows=200)
    voters = learners("splines", "scorecard", "tree", "rules", "knn", "svm", "network")
    project.modeling.train([Voting((*voters, Chain((*learners("logistic"), Boosting(trees=5)))))])
    vote, batch = project.modeling.candidate("voting"), members(40, seed=1).astype({"zip": int})
    scored = batch.assign(score=scores_of(project, batch, folder, vote.name))
    with ZipFile(archive, "w", ZIP_DEFLATED) as stored:
        stored.writestr("vote.dmmodel", model_file(project, vote))
        stored.writestr("scored.csv", scored.to_csv(index=False))


if __name__ == "__main__":
    archive = Path(__file__).with_name(f"model-{FORMAT}.zip")
    if archive.exists():
        sys.exit(f"Format {FORMAT} is stored already.")
    with tempfile.TemporaryDirectory() as folder:
        make(archive, Path(folder))
