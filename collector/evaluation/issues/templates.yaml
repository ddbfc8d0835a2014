# The keys of a JSON result that may hold the error message, in lower case and most specific first.
message_keys: [error, errors, error_message, errormessage, message, msg, detail, reason, stderr, exception, description,
  content, text, output, stdout, result, data, body, code, type, status]
status_code_keys: [status, status_code, statuscode, http_status, code]
# In output of several lines, the first line with one of these states the error.
error_line_markers: [error, err!, exception, fatal, fail, denied, refused, cannot, not found, timed out, エラー, 失敗]
# A line that only reports an exit code is the error only if no other line has a marker.
exit_lines: ['(?:error: )?(?:command|process) failed with exit (?:code|status) \d+[.:]?']
# Frameworks put these before every error, which would make all templates similar.
error_prefixes: ['(?:error|エラー)\s*[:：]', 'an error occurred while running the tool\. please try again\.',
  'error (?:executing|calling) tool \S+:']
# Status messages that say nothing about the error.
empty_messages: ["", error, failed, tool_error, exception]
