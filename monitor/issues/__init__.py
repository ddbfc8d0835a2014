"""Issues as users see them: their counts, their status, and when they open and reopen."""
