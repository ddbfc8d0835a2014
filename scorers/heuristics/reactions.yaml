# Regular expressions for a user's lowercase message.
correction:
  - '(?:that|this)(?:''s| is| was)(?: still| just| \w+ly)? (?:wrong|incorrect|false|not (?:right|correct|true|it))'
  - '(?:that|this) (?:isn''t|wasn''t) (?:right|correct|true|what (?:i|we))'
  - 'not what (?:i|we) (?:asked|wanted|meant|said|requested|need(?:ed)?)'
  - 'you(?:''re| are| were) (?:wrong|mistaken)'
  - 'you(?:''ve| have| just)? (?:got|gave me|sent|did|\w+ed) (?:\w+ ){0,2}wrong'
  - 'you(?:''ve| have)?(?: \w+ly)? (?:misunderstood|misread|ignored|missed (?:the|my) (?:point|question)|messed up|broke)'
  - 'you(?:''ve| have)?(?: just| \w+ly)? made (?:a mistake|(?:that|it|this) up)|you(?:''re| are) (?:making (?:\w+ )?up|hallucinating|lying)'
  - '(?:that|this)(?:''s| is| was) (?:the wrong \w+|outdated|out of date)|please get it right|you (?:\w+ ){1,2}a different \w+'
  - 'you (?:forgot|skipped|left out|missed) (?:to|the|my|one|half|a)'
  - '^\W*(?:no\W+)?i (?:said|asked for|clearly said)(?! (?:thanks|thank you|earlier|before|that))'
  - 'you (?:still )?(?:didn''t|did not|haven''t|have not|never) (?:even |\w+ly )?(?:answer|listen|read|understand|follow|fix|do (?:what|anything|it))\w*'
  - '(?:doesn''t|does not|didn''t) answer (?:my|the) question'
  - 'i (?:didn''t|did not|never) (?:ask|asked|say|said|tell you|told you)'
  - 'i (?:already (?:told|asked|gave)|just told) you'
  - 'i(?:''ve| have)? (?:already )?told you'
  - '^(?:once )?again(?=[:,] i )|for the (?:second|third|last) time(?=[:,])'
  - 'how many times (?:do|must|have) i'
  - '(?:no|nope)\W+(?:i (?:said|asked|meant)|not that)'
  - 'i (?:said|asked for|asked about) [^.!?]{1,60}, not'
  - '(?:those|these|that|this) (?:is|are) [^.!?]{1,40}[.,] i (?:asked (?:for|about)|said|wanted)'
  - 'read (?:my|the) (?:message|question|request) again'
  - '(?m:^)\W*(?:no\W+)?(?:wrong|incorrect)'
  - 'why did you (?:delete|remove|cancel|change|do that)'
  - '(?:^|[。、\s]|それは?|全然|いや)(?:違います|ちがいます|違う(?:よ|って|[。、!\n]|$))'
  - '(?:それ|そう|そういうこと|そんなこと|そっち)(?:では|じゃ)(?:な|ありません)'
  - '(?<!私が)(?<!私の)間違って(?:い?ます|る|いる)'
  - '(?:頼んで|言って|お願いして)(?:い?ません|い?ない)'
  - '(?:と|って)(?:言いました|言った|伝えました|お伝えしました)(?:よ|が|けど|はず|の)'
  - '(?:答え|回答)になって(?:い?ません|い?ない)'
  - '(?:回答|答え)[がは](?:違|合ってい?(?:ません|ない)|ずれ)'
  - '(?:さっき|先ほど|最初)から[^。]{0,20}(?:聞いて|言って|お願いして)'
  - '何度(?:も言|言えば)|(?:さっき|先ほど)も(?:言|伝|お伝)'

# These correct a statement. After a question, they only answer it.
contradiction:
  - '^\W*(?:no|nope)\W+(?:not (?:the|this|my)|the (?!rest)\w+|by|i (?:want|need)ed|it should|you \w+ed)'
  - '^not (?!bad|sure|really|yet|now|right now|today|at all|a problem|for now|much|great)\w+(?: \w+)?[.,] (?:the|i meant|i asked)'
  - '^(?:いや|いえ|いいえ|だから)[、。 ][^。]{0,30}(?:じゃなくて|ではなく)'

complaint:
  - '(?:you|this|that)(?:''re|''s| are| is)(?: being)?(?: \w+ly| so| just)? (?:useless|unhelpful|no help|nonsense|garbage|a waste of)'
  - '(?:you|this|that)(?:''re|''s| are| is) not (?:even )?(?:help(?:ing|ful)|listening|reading)'
  - '(?:useless|stupid|dumb|terrible|worst) (?:bot|assistant|answer)'
  - 'are you even (?:listening|reading)'
  - '(?:you keep|stop) (?:repeating|asking|ignoring)'
  - 'going (?:around )?in circles'
  - '役に立(?:たない|ちません)|話にならない|いい加減に|話を聞いて|意味(?:が)?(?:わか|分か)って(?:ます|る)'

# The problem that the assistant tried to solve is still there.
persistence:
  - 'still (?:\w+ ){0,2}(?:not|no|\w+n''t|cannot|unable|fail\w*|broken|down|having|getting|crash\w*|happen\w*|the same)'
  - '(?:didn''t|doesn''t|did not|does not|hasn''t|isn''t) (?:work|help|fix)\w*'
  - 'same (?:problem|error|issue)|no luck|nothing (?:has )?changed|(?:problem|issue|error) (?:persists|remains)'
  - '(?:まだ|やはり|やっぱり|依然|相変わらず)[^。]{0,20}(?:ません|ない|エラー|ダメ|だめ)'
  - '(?:直り|治り|変わり|解決し|改善し)ません|(?:直ら|変わら|解決し)ない|同じエラー'

# The user takes the blame, or the problem is solved.
retraction: [
  'my (?:mistake|bad|fault)', '(?:works|working|fixed|resolved) now', 'now (?:it )?works',
  'that (?:worked|fixed it|did it)', 'if (?:that|it)''s the only (?:way|option)', 'i (?:misspoke|mistyped)',
  '私の(?:勘違い|間違い|ミス)', '(?:直り|解決し)ました']

# A request with one of these asks for a fresh reading.
refresh: ['(?:now|yet)(?=\?)', 今は]

# A request that it is normal to send twice.
repeatable: [another, again, more, next, continue, yet, now, もう一, 続き, 次]

# A reply with one of these asks something, with or without a question mark.
question: [let me know, please, if you, confirm, ください, ますか, ですか, でしょうか]

# A question at the end of a reply that asks for no information.
closing_question: ['(?:anything|something) else', any other, 他に, ほかに]
