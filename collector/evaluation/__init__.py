"""Online evaluation of stored traces.

1. `completion_detector` decides when a trace has finished arriving.
2. `trace_scorer` assembles the run, runs the checks, samples the run, and stores the result of `summary_builder`.
3. `judge_worker` sends the sampled runs to the judges, while `judge_budget` paces the spending.

`violation_scanner` applies the critical must-not checks before a trace has finished. `rescoring` decides what a later
pass may change, `retry_schedule` repeats temporary errors, and `fault_isolation` confines a failure to its trace.
`run_loader` reads runs with their scores, for the judge worker and for the API.
"""
