"""Train, evaluate, tune, sweep and search; and the run folder that they share."""
