# Each entry is a case-insensitive regular expression.

# The value of an attribute whose key contains one of these is an experiment treatment, and is hidden from the judge.
treatment_keys: [treatment, variant, experiment, cohort, "(?:^|[._])arm$"]

# The family is hidden too, because a model may name itself.
model_families: [claude, gpt, gemini, gemma, llama, mistral, qwen, deepseek, grok]

# Values that are never hidden. They reveal nothing, and replacing them would corrupt the evidence.
generic_values: ['.?', '[\d.]{1,3}', '\d+(?:\.\d+)?', true, false, none, on, off, default]
