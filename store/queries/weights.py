"""The SQL for inverse-probability weights, which keep rates unbiased under sampling."""

# A check scores every stored run, so only upstream sampling applies. The column holds 1 / upstream probability.
RUN_WEIGHT_SQL = "weight"
# A judge scores only the runs that the sampling policy selected.
JUDGE_WEIGHT_SQL = "1 / judge_probability"
IS_JUDGE_SAMPLED_SQL = "judge AND judge_probability > 0"
# A run that is still open, or is paused for human approval, enters no rate.
IS_FINISHED_SQL = "state NOT IN ('open', 'paused')"

# The next three are for queries with one row per run and scorer, and a `judges` parameter with the judges' names.
RUNS_BY_SCORER_SQL = "runs FINAL ARRAY JOIN arrayDistinct(arrayConcat(passed, failed, errored)) AS scorer"
_IS_JUDGE_SQL = "(scorer IN {judges:Array(String)})"
SCORER_WEIGHT_SQL = f"if({_IS_JUDGE_SQL}, {JUDGE_WEIGHT_SQL}, {RUN_WEIGHT_SQL})"
# A judge's verdict on a run that sampling did not select has no weight, and neither has an unfinished run.
HAS_SCORER_WEIGHT_SQL = f"(judge OR NOT {_IS_JUDGE_SQL}) AND {IS_FINISHED_SQL}"
