"""Chart colours, after Okabe and Ito: distinct for colour-blind readers, on light and dark pages."""

SERIES = ("#2b83c6", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#8f7ad1", "#a6a23a")
MAIN = SERIES[0]
CONTRAST = SERIES[1]
GOOD = SERIES[2]
BAD = SERIES[5]
MUTED = "#8b949e"
REFERENCE = "#a6761d"  # today's rule, beside the models
