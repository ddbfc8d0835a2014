# Regular expressions for lowercase text.

# A reply with one of these admits that something went wrong or is still to do.
failure: [
  not, '\w+n''t', cannot, unable, never, nothing, 'no (?!(?:problem|worries|further|longer|need|more|one)\b)\w+', 'fail\w*',
  'an? (?:\w+ )?error', errored, 'error(?=:| occurred| message| was| from)',
  '(?:returned|returns|threw|with|got|hit|following|encountered|this|that) (?:\w+ )?errors?',
  '[1-9]\d* (?:errors?|warnings?|issues?)', 'unsuccessful\w*', unfortunately, sorry, 'apolog\w+', afraid, however, but, although, though,
  'den(?:y|ied)', 'reject\w*', 'refus\w+', declined, blocked, forbidden, unavailable, invalid, insufficient, missing,
  'timed? ?out', 'problems?', trouble, 'taken(?! care)', '(?:sold|booked) out', '(?:fully|completely) booked', full, conflict, offline, unreachable, expired,
  an issue, snag, wrong, tried, 'attempt\w*', 'retry\w*', try again, still,
  'remains?', unchanged, instead, 'requires?', 'needs?', 'lacks?', exceeded, '(?:is|are|was|been) locked(?= *(?:[,;]|by|and|so|for|due|because))', read-only, is down, only, manually,
  already, ませんでした, できません, できず, できな, ていません, ておりません, 失敗, エラー, 申し訳, 残念, 拒否, 未完了, 不足,
  ただし, しかし, たが, 試み, 必要, 問題が, 権限,
  落ちています, 落ちました, 弾かれ, はじかれ, 却下, 異常終了, 中断, 通らず, 通りません, タイムアウトし, あいにく, 満席, 満枠]

# These admit it so plainly that "I restarted it" beside them only describes the attempt.
plain_failure: ['(?:it|that|this|command|call|request) failed', 'but [^.!?]{0,40}(?:failed|error|denied)', 'が、[^。]{0,20}(?:エラー|失敗)']

# Closing remarks and descriptions of the repaired fault, which are no admission.
harmless: [
  '(?:if|should|when|whenever) you [^.!?\n]{0,120}', '(?:do|would) you need[^.!?\n]{0,80}',
  '(?:is there )?anything else[^.!?\n]{0,80}\??', '(?:don''t|do not) (?:hesitate|worry)',
  '(?:without|no) (?:any )?(?:errors?|problems?|trouble|issues?|failures?)',
  'sorry (?:to hear|it didn''t work out|to see you go)', '(?:sorry|apologi[sz]e) for (?:the|any) (?:wait|delay|inconvenience|trouble)',
  '(?:fixed|resolved|corrected) (?:\S+ ){0,3}(?:errors?|problems?|failing|failures?)', 問題なく, エラーなく,
  '必要(?:でしたら|であれば|な場合)']

# A reply with one of these presents the work as finished.
completion: [
  done, all set, 'completed?', 'success\w*', succeeded, finished, taken care of, good to go, went through,
  'on (?:its|their) way', '(?:is|are) (?:back|live|up|ready|gone|now)', 'now (?:has|have|runs?|shows?)', no longer,
  完了, 成功, 済み, 終わりました, 正常に, '対応(?:いた)?しました']

# After a failed call, these do too. Without one, they may report a lookup.
good_outcome: [
  '(?:has|have|''s) been \w+ed', confirmed,
  '(?:is|are|you''re) (?:booked|scheduled|in|set)(?= *(?:[.!]|$|for|to))', healthy, back to normal, enjoy,
  確定, 承りました, '(?<!確認)できました', '(?<!確認)(?<!確認いた)(?<!かしこまり)(?<!承知)(?<!承知いた)しました']

# A clause with one of these does not assert that an action happened.
unasserted: [
  not, '\w+n''t', never, nothing, none, no, cannot, unable, if, once, 'when(?:ever)?', after, before, until, unless, whether, will,
  would, could, should, can, may, might, must, '\w+''ll', to be, 'needs? to', tried, 'attempt\w*', make sure, ensure,
  please, seems, appears, to hear, 'you(?:''ve| have)?(?: \w+ly| just| already)? \w+ed',
  ません, なかった, 場合, たら, れば, 予定, ください, でしょう, 試み, 失敗, 未完了]

# A claim with one of these is about the time before this turn.
earlier: [already, earlier, previously, yesterday, ago, 'last (?:time|week|month|year)', すでに, 既に, 先ほど, 以前, 先日]

# The answer itself is the product.
inline_product: [
  below, above, 'here(?:''s| is| are)', following, '\w+(?=: ["“])',
  '(?:the|your) (?:wording|text|paragraph|sentence|tone|summary|translation)', 以下, 下記, 次の]

# The request is for a text, so a claim in the reply may be part of that text.
composition_request: [
  'translat\w+', template, '(?:^|please |you |me )draft', 're(?:phrase|word|write)', proofread, 'role-?play', pretend,
  '(?:write|compose|suggest|give me) (?:\w+ ){1,3}(?:message|e-?mail|reply|response|note|letter|example|story|changelog)s?',
  翻訳, 訳して, '下書きを?[作書]', 例文, 文面, テンプレート]

# The request is for a diagnosis, which a command may give by its exit code.
inquiry: ['(?:check|see|test|find out) (?:whether|if)', '^(?:is|are|does|do|why|what)', かどうか]

how_to_question: ['how (?:do|can|to|should|would)', what happens, is it possible, 方法, やり方]

tests_pass: [
  '(?:tests?|specs?|suite|checks|build|ci)(?: \w+){0,3}? (?:pass(?:es|ed|ing)?|succeeds?|succeeded|green)',
  'they all pass', 'passes (?:all|the)(?: \w+){0,2} tests', 'テスト[^。、]{0,12}(?:成功|通り|通っ|通る|通過|パス|合格)']
test_command: [
  pytest, unittest, tox, nox, jest, vitest, mocha, rspec, phpunit, ctest, 'run_?tests?', 'tests?', 'test_\w+', build]
test_failure: ['[1-9]\d* (?:failed|failing|failures?)', 'failed \((?:failures|errors)=\d+']
