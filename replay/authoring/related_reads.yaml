# An error with one of these lowercase phrases says that a record does not exist, so it is not a transient failure.
not_found_phrases: [not found, no such, does not exist]
