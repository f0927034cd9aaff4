"""The figures of a report and of a sweep, drawn with matplotlib."""
