# Words that say nothing about the kind of failure.
stop_words: [a, an, the, and, or, but, of, to, in, on, at, for, with, by, from, as, is, are, was, were, be, been, it, its,
  that, this, which, who, they, them, their, s, t, has, had, have, did, does, do, so, then, when, while, although, though,
  about, any, even, agent, assistant, bot, model, ai, user, users, customer, customers, response, reply, answer,
  conversation, run, は, が, を, に, の, で, と, も, へ, です, でした, ます, ました, した, しました, している, しています,
  エージェント, アシスタント, ユーザー, 顧客, 回答]
