# Words in tool names.
setter_verbs: [change, edit, modify, move, patch, put, rename, save, set, update, write]
undo_verbs: [cancel, clear, delete, remove, reset, revoke, undo, void]

# Parsed operations that do harm if they run twice. Most others, such as `mkdir -p` or `UPDATE`, are idempotent.
accumulating_operations: [
  insert, http post, mail, sendmail, gh issue create, gh pr create, gh issue comment, gh pr comment]

# Regular expressions for a user's request to repeat an action.
repeat_request_patterns: [again, another, one more, "re-?send", repeat, second, "もう一[度回]", 再度, 再送]
