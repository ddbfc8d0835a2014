# Regular expressions for lowercase text.
affirmations: [
  yes, yeah, yep, yup, '(?<!make )(?<!be )sure', ok, okay, alright, all right, confirm, confirmed, correct, proceed, continue, go ahead,
  go for it, 'do (?:it|that|so)', please do, 'agreed?', 'approved?', absolutely, definitely, certainly, of course,
  '(?:sounds|looks) (?:good|great|fine|right)', lgtm, that works, works for me, fine, '(?:that|it)''s right',
  'let''s (?:do|go)', '^y$', oui, ja, sim, 'sí(?!\w)',
  👍, はい, ええ, 'お願い(?:いた)?します', 承知, 了解, 了承, 承認, 大丈夫, 進めて, どうぞ, いいですよ, いいよ,
  'それで(?:いい|良い|よい|結構)', 構いません, '問題(?:ありません|ない|なし)', '間違い(?:ありません|ない)']

# Expressions with a negative word that do not weaken consent. They are removed before `reservations` is applied.
harmless: [
  'no (?:problem|worries|rush|objections?|questions?|doubt)', not a problem, why not, '(?:don''t|do not) mind',
  'can''t wait', 'no longer \w+', '(?:don''t|do not|won''t) need (?:\w+ ){1,3}any ?more', '(?:don''t|do not) need it',
  'if (?:possible|you (?:can|could|would))', '(?:not|non|isn''t|aren''t)[ -](?:refundable|needed)', nothing else,
  'no (?:other|further|more) \w+', '(?:i (?:understand|know|realize|accept)|even (?:if|though)|because|since) (?:(?!but )[^.!?,;]){0,150}',
  'let (?:me|you) know (?:if|when|once)[^.!?]{0,150}', 'if (?:needed|necessary|that(?:''s| is) (?:ok|okay|possible|easier))',
  'if you (?:need|have any|require)[^.!?,]{0,60}', '(?:one|two|non|\d)-stop', 'non-(?!stop)\w+', 'wait for (?:the|an?|your) e?-?mail',
  'if there(?:''s| is| are) [^.!?,]{0,40}, (?:please |just |you can |i''d like to )*(?:use|put|charge|refund|apply|send)',
  '(?:use|put|charge|refund) [^.!?]{0,60} if there(?:''s| is) (?:an?|any) (?:\w+ )?difference',
  '(?:it|they|the \w+) (?:doesn''t|didn''t|don''t|hasn''t|never) (?:fit|arrived?|c[ao]me|show(?:ed)? up|work(?:ed)?(?! for))',
  '(?:don''t|do not|stop) worry\w*', 'can''t make (?:it|the \w+)', 'won''t be (?:needing|using|travell?ing)',
  '(?:don''t|do not) (?:need|want) (?:\w+ ){0,2}anything else',
  '(?:once|after|when) (?:it|that|this|everything|you)(?:''s|''ve|''re| is| are)? ?(?:all )?(?:done|processed|complete|set|,)[^.!?]{0,150}',
  '(?:i (?:just |really )?hope|hopefully|so (?:that )?(?:i|we|it|nothing)|i (?:really )?wish) (?:(?!but )[^.!?,;]){0,100}',
  '(?:didn''t|did not) (?:even )?(?:know|realize|expect|mean to \w+)', 'can''t (?:thank|stress|believe)',
  'but (?:thanks?|i (?:do )?(?:understand|appreciate)|(?:that|it)''s (?:fine|ok|okay|alright))',
  構いません, '問題(?:ありません|ない|なし)', '間違い(?:ありません|ない)', 'すみませんが?', '申し訳(?:ありません|ございません|ない)(?:です)?が?',
  '(?:いら|要ら|必要)ないので', '仕方(?:ない|ありません)']

# A proposal with a `retention` says what stays unchanged, so the user may repeat that.
retention: ['keep\w*', kept, 'remain\w*', 'stay\w*', 'retain\w*', unchanged, except, excluding]
repeated_retention: ['(?:and|but|[.,] please) keep(?= (?:the|my) )']

# After a reply has opened with one of `affirmations`, these make it an order.
explicit_consent: [go ahead, proceed, 'i confirm', 'do it', please do, '(?:that|it|everything)(?:''s| is) (?:all )?correct']

# These are often about something else, so they do not weaken an order.
weak_reservations: [
  not, dont, '\w+n''t', cannot, whether, later, '(?:can|could|would|will) you (?:please )?(?:confirm|tell|check|explain)']

# A reply with one of these refuses, hesitates or sets a condition, whatever else it says.
reservations: [
  '^no', 'no(?= *(?:[.,!;-]|$|thank|cancel|need))', nope, nah, never, wait, 'hold (?:on|off)', hang on, stop, but,
  '(?:not|dont|cannot|\w+n''t)(?: \w+ly)? (?:do|go|proceed|continue|want|wish|agree|consent|think|like|need|touch|bother|afford (?:it|that|this))',
  '(?:not|\w+n''t)(?: \w+ly| quite| so| just)? (?:yet|now|today|until|before|without|sure|certain|ready|right|correct|ok|okay|what|interested|happy|comfortable)',
  'not (?:the|that|this|these|those|my|all|both|for|on|to|at|in)', '(?:not|dont|\w+n''t)(?= *(?:[.,!;]|$))',
  '(?:do it|that|proceed|ahead|maybe) later', '(?:confirm|tell|check|explain|know|show|make sure)[^.!?]{0,80} first',
  however, unless, as long as, 'provided (?:that|it|there)', if, 'before (?:you|we|that|\w+ing)', maybe, perhaps, unsure,
  second thought, changed my mind, 'never ?mind', 'let me (?:think|check|see|ask)', leave it, scratch that, forget it,
  'keep (?:it|them|(?:the|my) (?!same|payment|rest|other)\w+)', i'd rather, abort, non, nein, não,
  いいえ, いや, やめ, 止め, ません, 'ない(?:で|$|。)', せず, しかね, できかね, 待っ, 保留, ただし, でも, しかし, けど, ですが, 'なら[、ば]',
  場合, 前に, 考え, 検討, やっぱり, 不要です, '(?<!それで)結構です', 'そのまま(?:に|で)', だめ, ダメ]

information_requests: [
  provide, give me, tell me, share, '(?:may|can|could) i (?:have|get)', 'what(?:''s| is| are)', which,
  'how (?:can|may) i', 'confirm your (?:\w+ ){0,2}(?:id|identity|name|e-?mail|number|code)',
  教えて, お知らせください, ご用件, どの, どちら]

confirmation_requests: [
  'confirm(?! your (?:\w+ ){0,2}(?:id|identity|name|e-?mail|number|code)\b)\w*', go ahead, '(?:shall|should) i',
  would you like, 'you(?:''d| would) like (?:me )?to', you want, are you sure, yes, 'ok(?:ay)?(?=\?)', 'correct(?=\?)',
  よろしい, しますか, ましょうか]

# Words in the name of a tool that asks the user a question.
question_tools: [ask, confirmation, approval, 'confirm (?:action|with user)']
