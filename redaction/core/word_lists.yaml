# Word lists for classifying field keys.
# Lists named *_patterns hold regular expression alternatives, whose order is significant.

# Roles that denote a person, as in `customer_name` or `passenger_id`.
person_role_patterns: [
  customer, user, enduser, client, passenger, 'travell?er', guest, patient, person, contact, member, employee, owner,
  author, sender, recipient, receiver, buyer, payer, payee, beneficiary, applicant, candidate, student, tenant,
  driver, assignee, attendee, participant, manager, caller, subscriber, holder, cardholder, spouse, guardian,
  organizer, requester, reviewer,
]

# Keys whose value inherits the category of the parent, as in `{"phone": {"value": ...}}`.
wrapper_keys: [
  formatted, full, home, number, primary, string_value, text, value, values, work,
]

# The operators of query filters, which also inherit it, as in `{"last_name": {"$eq": ...}}`.
operator_keys: [
  $eq, $in, $ne, $nin, $regex, _eq, _ilike, _in, _like, contains, endsWith, eq, equals, ilike, startsWith,
]

# The operators that end a key in Django's and similar filters, as in `last_name__iexact`.
lookup_operator_patterns: [
  'i?(?:contains|endswith|exact|like|regex|startswith)', eq, in, ne, not, search, lower, upper, unaccent,
  'trigram_(?:word_)?similar',
]

# Keys of the parts of a name, as in `{"name": {"first": ...}}`.
name_part_keys: [
  family, first, given, last, middle,
]

# Keys of the parts of a date of birth or a phone number, as in `{"dob": {"year": ...}}`.
date_part_keys: [date, day, month, year]
phone_part_keys: [digits, e164, international, line, local, national, national_number, raw, subscriber]

# Keys of street-level values inside an address object.
address_line_keys: [
  apartment, building, house_number, line, line1, line2, line_1, line_2, lines, 'no', nr, unit,
]

# Keys of the town inside an address object.
town_keys: [
  city, locality, town,
]

# Keys of values that are often named like people, as in `{"city": "Paris"}`.
thing_key_patterns: [
  city, town, country, state, province, region, county, origin, destination, airport, 'time_?zone', brand, manufacturer,
  make, 'colou?r', material, currency, language, locale, font, theme, ciudad, cidade, ville, stadt, 'citt[aà]', stad,
  город, 城市, 都市, 도시, शहर, المدينة, marca, marque, marke, merk, бренд, 品牌,
]

# The end of a record's name, or of an object's type, that marks one chunk of a stream. Letter case is ignored.
chunk_name_patterns: [
  '(?:content|completion|message|response|stream|llm|output)[._ -]?chunk', model_stream, text_message_content,
  'mlflow\.chunk\.item\.\d+',
]

# The same, for the names that a whole reply never keeps when it is merged from chunks.
delta_name_patterns: [
  new_token, '(?:arguments|content|content_block|json|message|reasoning|text|thinking|token|transcript)[._-]delta',
]

# Keys whose value is the type of an object. For a dotted key, the last segment.
chunk_type_keys: [event, kind, object, type]

# Keys whose array of short strings is one text.
chunk_list_keys: [chunks, deltas, stream]

# Roles that mark the messages under one of `chunk_output_keys` as chunks. Several `assistant` messages are choices.
chunk_roles: [model, system]
chunk_output_keys: [gen_ai.output.messages]

# Keys of the text in a chunk. For a dotted key, the last segment.
chunk_text_keys: [
  arguments, body, chunk, completion, content, delta, partial_json, reasoning, reasoning_content, refusal, text,
  textDelta, thinking, token, transcript,
]

# Whole attribute names that hold the text in a chunk's own span or event.
chunk_value_keys: [mlflow.chunk.value, output, output.value]

# Keys in a chunk whose objects are not part of the streamed text.
chunk_excluded_keys: [args, arguments, logprobs]

# Keys of arrays whose items belong to parallel streams, distinguished by their `index`.
chunk_parallel_keys: [candidates, choices, tool_calls]

# Keys that have a string value only in the last chunk of a stream.
chunk_end_keys: [finish_reason, finishReason, stop_reason]

# The end of a key whose value lists tokens with their probabilities.
logprob_keys: [logprobs, logprobs_result, logprobsResult, completion_probabilities, '\bprefill']

# The end of a key whose array of integers encodes a text. Ollama's `context` is the whole conversation.
token_id_keys: [token_ids, tokenIds, input_ids, output_ids, '\btokens', '\bcontext']
