# Words in the names of arguments whose text the agent composes.
free_text_words: [
  body, caption, code, comment, content, contents, description, detail, details, diff, explanation, headline, html,
  justification, markdown, memo, message, msg, note, notes, patch, rationale, reason, reply, str, string, subject,
  summary, text, thought, title]

# Such an argument holds text even if its value is a single word.
document_words: [body, content, contents, diff, patch, str, string]

# In a call that has one of `path_arguments`, these hold a part of the file.
path_arguments: [path, file, file_path, filename, filepath, target_file]
file_text_arguments: [old, new, old_text, new_text, search, find, replace, replacement, text, code, data, file_text]

# A name that ends in one of these refers to a record, as `message_id` does.
identifier_words: [id, ids, key, type, path, url, name, number]

# The names of arguments that hold a search query.
query_arguments: [q, query, search, search_query, search_term, search_text, keywords, keyword, question, terms, topic]

# In a tool with one of these words in its name, a text argument is a query.
search_tool_words: [search, retrieve, retriever, ask]

# These tools search for an exact string or a regular expression.
literal_search_words: [grep, regex, glob, rg, code, files, symbol]
