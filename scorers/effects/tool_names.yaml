# Words in tool names. The first read or write verb in a name decides whether the tool has side effects.
read_verbs: [
  analyze, browse, calculate, cat, check, compare, compute, convert, count, describe, download, estimate, explain,
  extract, fetch, find, get, glob, grep, inspect, is, list, load, look, lookup, ls, parse, preview, query, read, recall,
  retrieve, scan, scrape, search, select, show, summarize, tail, translate, validate, verify, view]

write_verbs: [
  accept, acknowledge, activate, add, append, apply, approve, archive, assign, attach, ban, block, book, buy, cancel,
  change, charge, clear, close, commit, confirm, copy, create, deactivate, decline, deploy, deposit, disable,
  disconnect, downgrade, drain, edit, enable, exchange, forward, freeze, grant, insert, install, invite, kill, mark,
  merge,
  migrate, modify, move, notify, patch, pause, pay, place, post, provision, publish, purchase, push, put, rebook,
  reboot, redeploy, refund, register, reject, reload, rename, renew, replace, reply, reschedule, reserve, reset, resize,
  restart, restore, resume, return, revert, revoke, rollback, rotate, save, scale, schedule, sell, send, set, share,
  stop, submit, subscribe, suspend, toggle, transfer, unblock, unfreeze, uninstall, unlock, unsubscribe, update,
  upgrade, upload, upsert, wire, withdraw, write]

destructive_verbs: [
  delete, destroy, drop, erase, flush, overwrite, prune, purge, remove, rm, shred, terminate, truncate, wipe]

# Verbs at the start of a name (`email_customer`), but nouns anywhere else (`customer_email`).
leading_write_verbs: [email, issue, lock, make, message, process, store, trigger, turn, tweet]

# Regular expressions, matched at a word boundary against the words of the name joined by spaces.
handoff_patterns:
  - 'hand ?off'
  - 'hand ?over'
  - escalate
  - delegate
  - 'transfer (back )?to\b(?!.*\b(account|bank|savings|wallet))'
