# Regular expressions for lowercase text.

# Names with digits that are common knowledge.
standard_names: [
  '(?:utf|sha|md|aes|rsa|iso|ieee|rfc|pep|cve|cwe|ansi|nist|soc|fips|http|tls|ipv|x|arm|amd|win)[-_]?\d[\w.-]*',
  '(?:u?int|float|base|cp|es|gpt|python|py|node|java|covid|form|ts|v|ed|ora)-?\d[\w.-]*', '\d+(?:[a-z]{1,7}|x\d+)',
  '\d+(?:-\w+)+', '0x[0-9a-f]{1,8}']

# After one of these, a sentence gives an example, advice or general knowledge, and does not report a fact.
hypothetical: [
  'e\.g', for example, for instance, example, such as, like, format, say, suppose, typically, usually, generally,
  normally, 'common(?:ly)?', often, 'pins?', dial, 'recommend\w*', 'suggest\w*', consider, try, could, might, ideally, placeholder,
  例え, たとえば, '例:', 通常, 一般的]
# These have the same effect after the value.
trailing_hypothetical: [for example, for instance, 'pins?', is typical, is common, など, 一般的, 推奨, おすすめ, お勧め, 目安]
# And these have it on the items of the list that they introduce.
suggestion_lists: ['examples?', such as, try, common, typical]

# What introduces the sum of the amounts before it.
total_labels: ['(?:sub)?totals?', 'total(?:l?ing|l?ed)', altogether, 'comes to', 合計, 総額, 小計]

http_context: [http, status, 'responses?', 'return(?:s|ed|ing)?', '[45]\d\d (?:errors?|not found|forbidden)', エラー, 返]

# What precedes a number that is a name, not a quantity.
label_prefixes: [
  http, status, code, error, port, rfc, iso, pep, v, step, option, chmod, mode, python, node, java, exit, signal,
  ending, ends, call, ポート, ステータス, 末尾]

# What precedes an id that refers to a record. Without any tool result, only such an id is checked.
id_prefixes: [
  id, number, no, reference, ref, code, order, ticket, case, incident, booking, reservation, confirmation, tracking,
  invoice, transaction, commit, issue, as, under, 番号, チケット, 注文, 予約]

# Arguments whose value the caller chooses.
chosen_arguments: [
  '\w*(?:name|title|slug|label|tag|key|token|nonce|uuid|password|path|file|branch|version|colou?r|content|text|str)s?',
  '(?:request|client|correlation|new)_?id', old, new]

# Arguments that hold a sum of money, and tools that send text to a person.
amount_arguments: ['\w*(?:amount|price|total|cost|fee|balance|refund)']
message_tools: [send, email, mail, reply, post, notify, message, comment, sms]
