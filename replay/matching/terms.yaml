# Function words, which say nothing about the subject of a text.
stop_words: [
  a, about, all, also, am, an, and, any, are, as, at, be, been, but, by, can, could, d, did, do, does, for, from, had,
  has, have, hello, here, hi, how, i, if, in, into, is, it, its, just, ll, m, may, me, my, of, on, or, our, please, re,
  s, shall, should, so, some, than, that, the, their, them, then, there, these, they, this, those, to, us, ve, was, we,
  were, what, when, where, which, who, why, will, with, would, you, your]

# Words of a search query that describe the kind of result, not its subject.
generic_search_words: [
  article, company, current, detail, doc, document, documentation, explain, find, fix, get, guide, guideline, help,
  howto, info, information, instruction, look, lookup, manual, official, overview, playbook, policy, procedure, process,
  resolve, rule, runbook, search, service, show, step, troubleshoot, up, way, work,
  方法, 手順, 情報, 詳細, 検索, 規定, 教, 調, ガイド, ポリシー, マニュアル, ドキュメント]

# Words that reverse or restrict a query, so both queries must have the same ones.
polarity_words: [after, before, except, excluding, max, maximum, min, minimum, never, no, non, not, off, only, t, without]
