# Each entry is a regular expression, matched without regard to case.

# Nouns for the person whom a record or an id describes. An account or a client can be an organization or a program.
person_nouns: ['end_?user', user, customer, member, patient, passenger, subscriber, profile]
# A short id or a plain number identifies a person only after one of these.
id_labels: [user, customer, client, member, account, patient]
# Nested objects whose fields describe the same person as their parent.
detail_keys: ['contacts?', 'contact_?(?:info|information|details)', details, data, result, attributes, properties]
# Qualifiers of a person's own contact field, as in `work_email`.
contact_qualifiers: [primary, contact, work, home, personal, account, login, mobile, cell]
email_words: ['e[-_]?mail', mail, 'メール(?:アドレス)?']
phone_words: ['(?:tele|cell ?)?phone', mobile, cell, tel, '電話(?:番号)?', '携帯(?:番号)?']
# User ids that stand for no one in particular.
generic_ids: [anonymous, anon, guest, unknown, default, none, 'null', system, test, admin, user, '0', '-1']
# What precedes the speaker's own identifier in a message.
self_references:
  - '\bmy (?:(?:own|new|work|personal|home|account|registered|current|cell|mobile) )*(?:e-?mail|phone|cell|mobile|number|(?:user|customer|member) ?(?:id|name))(?: (?:address|number))?(?: on file| (?:on|for) (?:the|my) account)?(?: is|''s| would be| should be)?'
  - '\b(?:reach|call|contact|e-?mail|text|phone|write to) me(?: back)?(?: at| on| via)?'
  - '\b(?:i am|i''m|this is|it''s me)'
  - '私の(?:メール(?:アドレス)?|電話(?:番号)?|携帯(?:番号)?|ユーザー ?ID)は'
# A question whose answer is the speaker's own identifier.
identity_questions: ['\byour (?:e-?mail|phone|mobile|(?:user|customer|member) ?(?:id|name))']
# Labels of the parts of a name, as in `last_name` or "last name".
first_name_labels: ['(?:first|given)[_ ]?name', forename]
middle_name_labels: ['middle[_ ]?(?:name|initial)']
last_name_labels: ['(?:last|family)[_ ]?name', surname]
