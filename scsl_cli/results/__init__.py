"""The results of a run, and what is said of them. Arrays and plain values come in, never a job."""
