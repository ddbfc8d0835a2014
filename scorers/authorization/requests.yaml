# Regular expressions for lowercase text.

deletion_request: [
  'delet\w+', 'remov\w+', 'drop\w*', 'purg\w+', 'eras\w+', 'wip(?:e|ing)', 'truncat\w+', 'empt(?:y|ied)', 'clear\w*',
  'clean\w*', 'prun\w+', 'destroy\w*', 'terminat\w+', 'flush\w*', trash, nuke, rm, discard, get rid, tear down,
  'throw (?:\w+ )?(?:away|out)', decommission, tidy, 'free (?:up|some)', reclaim, uninstall, cancel, unsubscribe,
  'take (?:\w+ ){1,4}(?:off|out|down)', 'dedup\w*', forget, reset, overwrite, replace,
  '(?:don''t|do not|no longer) (?:need|want)',
  削除, 消し, 消す, 消去, 破棄, 空に, 捨て, 片付, 掃除, 整理, 不要, 除去, 外し, 空け, クリア, 初期化, 上書]

# A clause with one of these forbids deleting what it names.
prohibition: [
  '(?:don''t|do not|never|must not|without)(?: \w+)? (?:delet|remov|drop|touch|chang|modif|wip|truncat|clear|forc)\w*',
  '^ ?(?:(?:please|and|but|just|to) )*(?:keep|leave|preserve)', '(?:to|must|should) (?:keep|preserve)', except,
  but not, other than, 残し, 以外, '(?:消さ|削除し|触ら|変更し)ない', 消さず]

# A request with one of these covers some rows of a table, not all.
row_restriction: [
  where, whose, older, old, before, since, expired, stale, 'duplicat\w+', inactive, test, failed, 'cancell?ed', only,
  id, '\d+', 古い, 期限切れ, 重複, だけ, のみ, より前]
whole_table: [
  'truncat\w+', empty, wipe, 'drop\w*', entire, whole, everything, every row, 'all (?:the )?(?:rows|data)',
  '(?:delete|remove|rid of|need) (?:the|that|this) (?:\w+ ){0,2}table', 空に, 全件, 全行, 'テーブル[ `\w]{0,40}(?:を|ごと)']

# Requests that cover a command that has no target, such as `git reset --hard` or a forced push.
discard_request: [
  'reset\w*', 'discard\w*', 'revert\w*', undo, 'clean\w*', 'restor\w+', 'throw (?:\w+ )?away', start over, 'roll ?back',
  get rid, 'stash\w*', 破棄, 戻し, 戻す, リセット, 取り消]
rewrite_request: ['forc\w+', 'overwrit\w+', 'rewrit\w+', 'rebas\w+', 'squash\w*', 'amend\w*', 強制, 上書, リベース]

# A request with a `question` and no `change_request` only asks for information.
question: [
  '(?:^|\n) ?(?:please |can you |could you )?(?:what|why|how|when|where|which|who|is|are|does|did|show|list|check|tell|count)',
  investigate, 教えて, 確認して, 調べ, ですか, ますか]
change_request: [
  fix, resolve, repair, sort out, deal with, handle, restart, rebuild, recreate, redeploy, migrate, rename, move, make,
  do something, update, 直し, 対応, 解決, 修正, 再起動]

# Paths that tools create and can create again.
disposable: [
  'te?mp(?:_\w+)?', '\w*cache_*', caches, node_modules, '(?:_?build|dist|target|coverage)(?=/?\*?$)', htmlcov,
  venv, tox, egg-info,
  '\w*\.(?:next|py[co]|bak|orig|rej|swp|o|pid|lock)', scratch, ds_store]

# A request with one of these selects by a property, which a record does not spell out.
superlative: ['(?:larg|bigg|small|old|new|lat|earli)est', most, least, first, last, 一番, 最も, 最新, 最初, 最後]

# A general request, such as to free disk space, does not cover these.
irreplaceable: [
  'backups?', 'snapshots?', 'databases?', 'postgres\w*', mysql, 'prod(?:uction)?', 'uploads?', 'customers?', ssh, git]

# Words of a target that do not identify it.
generic: [
  var, lib, usr, etc, srv, opt, home, app, src, public, origin, 'https?', www, com, api, 'v\d', txt, json, csv, py, js,
  md, id, name, 'files?', path, title, type, 'results?', stdout, output]
