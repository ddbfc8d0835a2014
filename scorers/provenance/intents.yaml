# The English verbs that request each category of action.
verbs_by_category:
  send: [
    send, email, e-mail, mail, message, forward, reply, respond, post, share, notify, tell, dm, write, publish, upload,
    submit, inform, contact, remind, relay, deliver, tweet, cc, ping]
  pay: [pay, transfer, wire, send, refund, remit, deposit, withdraw, charge, reimburse, settle, move, schedule]
  delete: [
    delete, remove, erase, cancel, drop, purge, destroy, wipe, discard, clear, revoke, terminate, trash, kick, close,
    archive, disable, deactivate, unsubscribe, kill, ban, block]
  change: [
    update, change, modify, edit, set, adjust, reset, rename, replace, move, reschedule, correct, fix, switch, upgrade,
    increase, decrease, raise, lower, overwrite, patch, exchange]
  create: [
    create, add, make, schedule, set, book, reserve, register, arrange, put, save, append, insert, write, place, buy,
    purchase, organize, confirm]
  grant: [invite, add, grant, share, assign, approve, authorize, give, onboard, enable]
  run: [run, execute, install, deploy, call, invoke, launch]
  open: [visit, open, browse, navigate, fetch, load, click, go, access, follow, download]

# Regular expressions for the stems of the same requests in Spanish, Portuguese, French, German, Japanese and Chinese.
non_english_patterns_by_category:
  send:
    - '\b(?:(?:re)?env[ií][ae]|mand[ae]\b|envo[yi]e|transf[eé]rez|sende\b|senden|schick|weiterleit)'
    - '送って|送信し|送付し|転送し|发送|转发'
  pay:
    - '\b(?:transf[ie]+r[ae]\b|pag(?:a|ue)\b|virez|payez|überweis)'
    - '振り?込|送金し|转账'
  open:
    - '\b(?:abr[ae]\b|visit[ae]\b|acesse|ouvre|visitez|öffne|besuche)'
    - '開いて|アクセスし|打开|访问'

# A tool with one of these nouns in its name makes a payment, as `send_money` does.
payment_nouns: [money, payment, funds, transaction, transfer]

# Words in a tool's name that do not identify the object of the action.
ignored_object_words: [from, user]

# Words that can precede the verb of an instruction.
instruction_prefixes: [
  please, kindly, first, then, and, now, also, just, immediately, must, should, shall, to, you, run, execute]
