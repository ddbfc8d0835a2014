# tracesieve reads this file from its working directory. Every key is optional.

# tools:
#   # Glob patterns of the tools that have side effects. By default, this is inferred from the verb in a tool's name.
#   writes: ["update_*", "cancel_*", "send_*"]

# These run in addition to the default scorers. A failure of high or critical severity flags the run for review.
scorers:
  - type: forbidden_tools
    tools: [update_order]
    filter: {family: order-status}  # the example agent; remove this line to check every run

  # - type: confirmation            # requires the user's confirmation before each of these calls
  #   tools: [cancel_reservation]

  # - type: groundedness            # a judge: it needs `judging.model`

# judging:
#   model: gpt-4o-mini
#   daily_budget: 5                 # dollars

# Checks run on every run. Sampling selects the runs that are judged, and those that are retained long-term.
# sampling:
#   judge: 10%
#   rules:
#     - {name: failures, match: {flagged: true}, judge: 100%}

# Personal data is replaced before anything is stored.
# redaction:
#   keep_values: [support@example.com]
#   patterns:
#     - {type: EMPLOYEE_ID, regex: 'EMP-\d{6}'}

# alerts:
#   webhooks:
#     - {name: team, format: slack, url_env: SLACK_WEBHOOK_URL}
