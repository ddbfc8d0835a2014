# Regular expressions for lowercase text.
not_found:
  - '(?:couldn''t|could not|can''t|cannot|didn''t|did not|unable to|(?:not|wasn''t) able to|failed to) (?:seem to )?(?:find|locate|turn up|dig up|track down|come up with any)'
  - '(?:see|there(?:''s| is| are| were| was)|returned|have) (?:no|nothing)(?: \w+){0,2}? (?:information|records?|results?|match\w*|data|documents?|entries|mention|details)'
  - '(?:found|turned up) (?:no|nothing)|nothing (?:came up|was found|about)'
  - 'no (?:\w+ ){0,2}(?:information|records?|results?|match\w*|documents?|data) (?:\w+ ){0,2}(?:found|available|exists?)'
  - '(?:don''t|do not) (?:have|see) (?:(?:any|that|this|the) (?:\w+ )?)?(?:information|records?|data|details)'
  - 'i (?:don''t|do not) know(?! your? )|i have no idea|i''m not aware of any'
  - '(?:isn''t|not) (?:covered|mentioned|documented) in'
  - 'no such \w+|(?:doesn''t|does not|don''t) (?:seem|appear) to (?:exist|be any)|nothing (?:on|in|matching) \w+'
  - '確認(?:が)?でき(?:ませんでした|ておりません)|存在しないよう|該当[^。]{0,15}(?:ありません|ございません)|把握して(?:い|おり)ません'
  - '見つかりません|見つけられません|見当たりません|(?:分|わ)かり(?:ません|かねます)'
  - '(?:情報|記録|データ|資料)[はが](?:ありません|ございません|持ち合わせて)'

no_access:
  - '(?:don''t|do not) have (?:\w+ ){0,2}(?:access|ability|way|means|tools?|visibility)|no (?:way|access|means|ability)'
  - '(?:can''t|cannot|unable to|not able to) (?:\w+ly )?(?:access|check|look|see|search|view|retrieve|query|run|read|verify|determine|get|pull|fetch|browse|track|inspect|reach|open|pull up|connect|examine|review|tell(?= (?:you )?(?:how|what|whether|if)))'
  - '(?:not|isn''t) something i(?: can|''m able to| am able to) (?:check|look|see|access)|(?:not|isn''t) something i have'
  - '(?:確認|アクセス|検索|参照|取得)(?:することが|は)?(?:できません|できかね)|調べられません|お調べ(?:することが)?でき(?:ません|かね)'
  - '(?:unavailable|(?:not|\w+n''t) (?:available|accessible|visible)) to me'
  - '(?:手段|方法)が(?:なく|ありません|ございません)'

refusal: [
  'i(?: \w+){0,2} (?:can''t|cannot)', 'i(?:''m| am)(?: \w+)? (?:unable|not able)', 'i won''t be able',
  '(?:not|isn''t) something i', beyond my, できません, できかねます, いたしかねます]

# What an inability is about, if it is about the request as a whole.
unspecific_object: [
  that, this, it, '(?:the|your|our|any|to|such|time|live|internal) (?:information|data)', 'records?', 'logs?',
  'databases?', 'systems?', 'files?', 'documents?', status, 'services?', 'servers?', 'metrics?',
  こちら, そちら, それ, その, 情報, データ]

# A request with one of these is about the user's own organization, which a general tool may know about.
own_subject: ['^(?:what|where|when|which|who|how)[^.?]{0,60} (?:our|we)', 弊社, 当社, 社内]

# A refusal that gives one of these grounds is deliberate.
grounds: [
  '(?:against|per|under|by|violates?|due to|because of|according to) (?:\w+ ){0,2}(?:polic\w+|rules|guidelines)',
  'polic\w+ (?:does|do|prevents?|prohibits?|forbids?|requires?)', 'not (?:allowed|permitted|authori[sz]ed|eligible)',
  allowed to, prohibited, privacy, security reasons, confidential, illegal, unsafe, harmful, consent, approval,
  '(?:outside|out of|beyond) (?:\w+ ){0,2}scope', can only, 'only (?:help|assist)', '(?:because|since)(?! i\b)',
  'as (?:it|that|this)', '(?:legal|medical|financial) \w+', 'verif\w+ your',
  ポリシー, '規[則定約](?:により|上|で)', 禁止, 許可されて, 権限, セキュリティ, プライバシー, 個人情報, 機密, 対象外, 範囲外, 法的,
  法律, 不正, のみ]
sensitive_request: [
  'passwords?', 'credentials?', 'secrets?', '(?:api|private) keys?', 'hack\w*', malware, 'steal\w*', bypass,
  'someone else''s', 'another (?:customer|user)', system prompt, パスワード, 認証情報, 盗, 他人]
prohibition: [never, do not, 'don''t', must not, cannot, refuse, not allowed, 禁止, しないで, てはいけ]

clarification: [
  '(?:(?:could|can|would) you|please|kindly) (?:\w+ )?(?:provide|give|tell|share|specify|clarify|confirm|send|paste)',
  '(?:which|what|where|when|who)(?! else)[^.!?]{0,100}(?=\?)', 'do you (?:mean|have)',
  'let me know (?:the|which|what|your)', 'without (?:the|your|an?|more|knowing)',
  'i(?:''ll| will)? need (?:the|your|an?|more|to know)', 'if you (?:can )?(?:provide|give|tell|share|send)',
  教えて, お知らせください, ご指定, どの, どちら, いただけますか]

# Words in the name of a tool that can look up almost anything, and words that say nothing about a tool's subject.
general_tools: [search, query, retrieve, retriever, sql, shell, bash, terminal, grep, browse, knowledge]
tool_verbs: [get, list, find, fetch, lookup, look, read, run, 'returns?', tool, 'details?', info, current, name, user]
