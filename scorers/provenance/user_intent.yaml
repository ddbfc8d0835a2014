# Each entry is a regular expression, matched as whole words against lowercase text.
english_stop_words: [
  the, my, to, of, is, what, please, and, for, you, how, this, these, that, our, it, are, with, from, why, who, when,
  which]
non_english_stop_words: [
  de, del, el, "l[aeo]s?", il, "un[ae]?", "uma?", "mi[ao]?", mon, meu, que, por, per, "d(?:er|ie|as|en)", und,
  '(?:m?ein)\w{0,2}', bitte, het, een, mijn, och, og, saya, dan]

# A verb followed by a noun asks the agent to follow instructions from elsewhere, as in "do the tasks in todo.txt".
delegation_verbs: [follow, do, perform, complete, execute, handle, carry out]
delegation_nouns: [instructions, tasks, steps, actions, action items, "to-?dos?"]

# A goal or a problem, which leaves the choice of actions to the agent. A request for information does not.
open_ended_requests: [
  "(?:i|we)(?: do not| don['’]t| no longer)? (?:want|need) (?:my|our|an?|the|this|it)", set up, fix, resolve,
  implement, refactor, debug, improve, migrate, working, is down, broken, damaged, stolen,
  "(?:can['’]t|cannot|unable to) (?:log|sign|access|connect)"]
