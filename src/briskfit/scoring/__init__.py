"""After training: calibration, the decision rule, the scores and the baselines."""
