"""Running a config: from a job to its trials, their outcomes, the results and the record.

`runner.train` calls the stages in order. Start there.
"""
