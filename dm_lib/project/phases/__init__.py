"""The phases as chapters: a section for each CRISP-DM task, with summaries only."""
