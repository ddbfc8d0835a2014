# A tool with one of these words in its name executes a command or a query.
interpreter_words: [bash, cmd, command, exec, execute, python, run, shell, sql, terminal]

# Words in a command that show its effect.
upload_commands: [scp, nc, mail, git push]
delete_commands: [rm, shred, drop, delete, truncate, destroy, rmtree]
