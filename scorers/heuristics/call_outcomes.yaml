# Case-insensitive regular expressions for the start of a result that is an error message.
error_prefixes:
  - '[\w.]{0,80}(?:error|exception|エラー)\s*[:：(]'
  - 'error (?:\w+ing|from|while|\d+)\b'
  - 'an error occurred'
  - 'failed\b'
  - 'fatal:'
  - 'traceback \(most recent call last\)'
  - '(?:permission|access) denied'
  - '(?:http\S* )?[45]\d\d (?:bad|unauthorized|forbidden|not found|conflict|too many|internal|service|gateway)'
  - '<tool_use_error>'
  - 'エラーが発生'
  - '[^\n。]{0,20}に失敗しました'

# What precedes the exit code on the first or last line of a result.
exit_code_prefixes: [
  '<returncode', '\W?exit[ _](?:code|status)', '\W?(?:command|process) (?:\w+ ){1,2}with (?:exit )?code']
exit_code_keys: [exit_code, exitCode, returncode, return_code, exit_status]
status_keys: [status, result, outcome]
failure_statuses: [
  'fail(?:ed|ure)?', error, denied, forbidden, rejected, declined, refused, unauthorized, invalid, conflict, timeout,
  'not[_ ](?:found|allowed|permitted)', unavailable, 失敗, エラー]

# Among the first words of a write's short result, these say that it did not happen.
rejections: [
  failed, failure, declined, rejected, refused, denied, forbidden, unauthorized, unreachable, unavailable, invalid,
  insufficient, timed out, unable to, 'could(?: not|n''t)', cannot, 'can''t', '(?:does not|doesn''t) exist',
  'not (?:found|allowed|permitted|authorized|available|possible|enough|eligible)', '(?:limit|quota) (?:exceeded|reached)',
  '[^\n。]{0,40}(?:できません(?:でした)?|見つかりません(?:でした)?|権限がありません)']

# The last line of a script's output, if no exit code was recorded.
script_errors: ['(?:error|fatal|ERROR): ', '(?:ba|z)?sh: .*(?:command not found|Permission denied)']

# The other members of a JSON result that report its outcome.
outcome_keys: [ok, success, error, errors, isError, is_error, status_code, statusCode]

# Programs whose exit code 1 means "no", and programs that print stored text.
predicate_programs: [grep, egrep, rg, diff, cmp, test, which, pgrep]
text_programs: [cat, head, tail, grep, rg, logs, journalctl, dmesg]

# Case-insensitive regular expressions for an error after which a write may or may not have taken effect.
unknown_outcome_patterns:
  - 'time[d ]*out'
  - deadline
  - 'connection\W*(?:was )?(?:reset|lost|closed|aborted|error)'
  - econnreset
  - broken pipe
  - no response
  - disconnected
  - '\b50[24]\b'
  - bad gateway
  - '(?:status|outcome|result|state)\W+(?:is )?unknown'
