# Frequent words that are rare in other languages.
english_words: [
  the, and, of, to, you, your, i, my, it, its, is, are, that, this, these, those, with, for, from, have, has, had, been,
  be, not, can, could, would, should, please, what, how, why, when, where, which, who, there, they, we, our, at, by, or,
  if, but, now, all, any, yes, thanks, thank, sorry, done, did, does, were, just, about, up, out, here, t, ve, ll]
foreign_words: [
  der, das, und, ist, nicht, ich, sie, ihre, ihr, ein, eine, wurde, habe, bitte, mit, von, zu, den, meine, danke, nein,
  le, la, les, des, est, une, je, vous, votre, pas, pour, dans, avec, merci, oui, et, du, mon, el, los, las, una, que,
  por, para, su, mi, gracias, pedido, con, ha, sido, de, foi, seu, uma, meu, obrigado, il, che, non, di, sono, stato,
  het, een, niet, ik, uw, van, jag, och, inte, att, nie, jest, saya, anda, tidak, yang, sudah, bir]

# Words that do not identify a subject, besides `english_words`.
other_stop_words: [
  a, an, am, as, do, in, into, on, me, so, no, was, will, want, need, get, tell, show, give, help, let, know, like,
  some, more, than, then, them, use, using, given, specific, information, one, many, much]
