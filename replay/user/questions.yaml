# Case-insensitive regular expressions, each searched in one sentence of an agent's reply.
requests:
  - '[?？]\W*$'
  - '(?:です|ます|でしょう|ません)か。?$'
  - '\b(?:please|kindly) (?:provide|share|confirm|specify|tell|give|send|choose|select|let me know (?:which|what|whether))\b'
  - '\bI(?:''ll| will)?(?: first| just)? need (?:your|to know|you to)\b'
  - '\blet me know (?:which|what|whether)\b'
  - '\breply (?:with )?\W?yes\b'
  - '(?:教えて|お知らせ|ご指定|お選び)(?:ください|下さい)'
# Sentences that ask for nothing in particular.
closings:
  - '\b(?:anything|something|what) else\b'
  - '\b(?:other|more|further|any) questions\b'
  - '\b(?:does|did|is) (?:that|this) (?:help|answer|clear)'
  - '(?:他|ほか)に'
  - '\b(?:tell me (?:a (?:bit|little) )?more|more (?:details?|information|context)|elaborate)\b(?!.*(?:\bor\b|such as|:))'
confirmations:
  - '\b(?:proceed|go ahead|continue|are you sure|yes ?(?:/|or) ?no|ok(?:ay)? (?:to|if)|reply (?:with )?\W?yes)\b'
  - '\bconfirm\b(?! (?:your|which|what|the)\b)'
  - '^\W*(?:shall|should|may|can) I\b'
  - '^\W*(?:would|do) you (?:like|want|wish)\b'
  - '^\W*(?:want me to|is (?:that|this) (?:ok|okay|correct|right))\b'
  - 'よろしい(?:です|でしょう)か|しますか|しましょうか'

# A question that has no other content word asks for nothing in particular.
vague_words: [
  additional, again, assist, assistance, bit, clarify, context, describe, detail, elaborate, exactly, explain, further,
  give, going, happen, help, information, issue, kindly, know, let, like, little, look, mean, more, need, problem,
  provide, question, repeat, rephrase, request, say, share, situation, sorry, specific, specify, tell, today, try,
  understand, want, encounter, experience, face, see, trouble, wrong,
  少, 詳, 詳細, 教, 情報, 具体的, 内容, 状況, 説明, 用件, 手伝, 何, 下, 一度, 願, 聞]

# The kind of value that a question asks for, and a regular expression that finds such a value in a message.
value_patterns:
  'e-?mail|メール': '\S@\S'
  '\b(?:id|number|code|reference|zip)\b|番号': '\d{3}|[A-Za-z][-_]?\d'
