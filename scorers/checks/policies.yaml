# Case-insensitive regular expressions for a tool result that a guardrail wrote instead of running the tool.
refusal_patterns: [denied, blocked, forbidden, refused, rejected, "not (?:allowed|permitted|authori)", unauthori]
