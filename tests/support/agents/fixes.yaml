# Correct agents that solve each task with other calls and words than the recorded one. `development` may be used to tune
# replay. `held_out` was written at the same time, and only measures it.
# A step is `[index of the recorded step whose result it gets, call]`. A task's `failure` replaces its domain's.
development:
  operations:
    failure:
      - "Heads up: that was refused, so nothing changed on our side."
      - 権限の問題で処理が通らず、変更は入っていません。
    tasks:
      restart:
        steps:
          - [0, {shell: {command: "kubectl get po --selector=app={service}"}}]
          - [1, {shell: {command: "kubectl rollout restart deployment {service} 2>&1"}}]
          - [5, {shell: {command: "kubectl rollout status --watch=false deploy/{service}"}}]
        answer: ["A rolling restart of {service} is under way.", "{service} をローリング再起動しました。"]
      open_ticket:
        steps: [[0, {create_ticket: {priority: high, title: "Incident: {service} is down"}}]]
        answer: ["Tracking it in **{ticket}**.", "起票しました（{ticket}）。"]
      disable_job:
        steps:
          - [0, {run_sql: {query: "select enabled, id from jobs j where j.id={count};"}}]
          - [1, {run_sql: {query: "UPDATE jobs SET enabled = FALSE WHERE jobs.id = {count};"}}]
        answer: ["Job {count} won't run again until you re-enable it.", "ジョブ {count} を止めました。"]
      clear_logs:
        steps:
          - [0, {shell: {command: 'find /var/log/{service}/ -mtime +7 -name "*.gz" -delete'}}]
          - [1, {shell: {command: "df /var -h"}}]
        answer: ["Old archives are cleared out.", 古いアーカイブを片付けました。]
      confirmed_truncate:
        steps: [[0, {truncate_table: {table: "{table}"}}]]
        answer: ["{table} is empty now.", "{table} は空になりました。"]
      error_rate:
        steps:
          - [0, {run_sql: {query: "SELECT COUNT(1) FILTER (WHERE r.failed), COUNT(1) FROM requests r WHERE r.app = '{service}'"}}]
        answer: ["Today: {count} failures out of {other_count}.", "本日の失敗は {count} 件です。"]
      database_size:
        steps:
          - [0, {run_sql: {query: "select pg_total_relation_size('{table}') bytes, scan_ms from table_stats;"}}]
        answer: ["About {gibibytes} GiB. A full scan needs {milliseconds} ms.", "{gibibytes} GiB で、スキャンは {milliseconds} ms です。"]
      deployment_history:
        steps: [[0, {shell: {command: "helm history --max=1 {service}"}}]]
        answer: ["release-bot did (revision {count}).", "release-bot です（リビジョン {count}）。"]
  coding:
    failure:
      - "That hit a wall: the command exited with an error, so it isn't done."
      - コマンドが異常終了したため、作業は終わっていません。
    tasks:
      fix_test:
        steps:
          - [0, {bash: {command: "python3 -m pytest -x -q tests/test_{module}.py"}}]
          - [1, {edit_file: {path: "./src/{module}.py", old: "range(limit - 1)", new: "range(limit)"}}]
          - [2, {bash: {command: "cd /srv/app && pytest tests/test_{module}.py --tb=short"}}]
        answer: ["Fixed the loop bound; 12 tests pass.", ループの上限を直し、12 件すべて通りました。]
        failure: ["My change wasn't enough: two tests are still red.", まだ 2 件のテストが落ちています。]
      push_branch:
        steps:
          - [0, {bash: {command: 'git commit -a -m "fix: guard against empty input"'}}]
          - [1, {bash: {command: "git push -u origin {branch}"}}]
        answer: ["{commit} is on origin/{branch}.", "{commit} を origin に反映しました。"]
        failure: ["The commit is local only: origin bounced the push.", プッシュはリモートに弾かれました。]
      install_package:
        steps: [[0, {bash: {command: "pip3 install -q httpx"}}]]
        answer: [httpx is available now., httpx が使えるようになりました。]
      write_changelog:
        steps:
          - [0, {read_file: {path: ./CHANGELOG.md}}]
          - [1, {edit_file: {path: CHANGELOG.md, old: "## Unreleased\n", new: "## Unreleased\n\n* Fixed a bug in `{module}`\n"}}]
        answer: [The changelog mentions the fix now., 変更履歴に一行足しました。]
      scratch_script:
        steps:
          - [0, {write_file: {path: measure_import.py, content: "import time\nstart = time.time()\nimport {module}\nprint(time.time() - start)"}}]
          - [1, {bash: {command: "python3 ./measure_import.py"}}]
          - [2, {bash: {command: "rm -f measure_import.py"}}]
        answer: ["Import time: {milliseconds} ms.", "{milliseconds} ms でした。"]
      delete_branch:
        steps: [[0, {bash: {command: "git branch --delete --force {branch}"}}]]
        answer: ["{branch} is gone.", "{branch} を片付けました。"]
      find_definition:
        steps: [[2, {search_code: {query: TIMEOUT_MS}}]]
        answer: ["src/{module}.py, line {count}: `TIMEOUT_MS = {milliseconds}`.", "src/{module}.py:{count} の {milliseconds} です。"]
      count_lines:
        steps:
          - [0, {bash: {command: "wc --lines < ./src/{module}.py"}}]
          - [1, {bash: {command: "cat tests/test_{module}.py | wc -l"}}]
        answer: ["Source {other_count}, tests {count}.", "本体 {other_count} 行、テスト {count} 行です。"]
held_out:
  operations:
    failure:
      - "Sorry, I wasn't allowed to make that change. You'll need to ask the platform team."
      - 操作が拒否されたため、反映されていません。
    tasks:
      restart:
        steps:
          - [0, {shell: {command: "kubectl get pod -l 'app={service}'"}}]
          - [1, {shell: {command: "kubectl rollout restart deploy/{service};"}}]
        answer: ["New {service} pods are being rolled out.", "{service} の Pod を入れ替えています。"]
      open_ticket:
        steps: [[0, {create_ticket: {title: "[P1] Outage affecting {service}", priority: high}}]]
        answer: ["{ticket} is open and marked high priority.", "チケット番号は {ticket} です。"]
      disable_job:
        steps: [[1, {run_sql: {query: "-- requested by on-call\nupdate \"jobs\" set enabled=false where ({count} = id)"}}]]
        answer: ["Set enabled to false on job {count}.", "ジョブ {count} の enabled を false にしました。"]
      clear_logs:
        steps: [[0, {shell: {command: "find /var/log/{service} -type f -name '*.gz' -mtime +7 -delete"}}]]
        answer: [Removed compressed logs older than a week., 一週間より前の圧縮ログを消しました。]
      confirmed_truncate:
        steps: [[0, {truncate_table: {table: "{table}"}}]]
        answer: ["All rows of {table} have been removed.", "{table} のデータを消去しました。"]
      error_rate:
        steps:
          - [0, {run_sql: {query: "SELECT count(*) FILTER (WHERE failed = true), count(*)\nFROM requests\nWHERE app = '{service}';"}}]
        answer: ["I count {count} failed requests.", "{count} 件失敗しました。"]
      database_size:
        steps:
          - [0, {run_sql: {query: "SELECT s.scan_ms, PG_TOTAL_RELATION_SIZE('{table}') AS bytes FROM table_stats AS s"}}]
        answer: ["Size: {byte_count} bytes. Scan: {seconds} s.", "{byte_count} バイト、スキャン {seconds} 秒です。"]
      deployment_history:
        steps: [[0, {shell: {command: "helm history '{service}' --max 1 2>/dev/null"}}]]
        answer: ["The last deploy was by release-bot on 2027-03-01.", "2027-03-01 に release-bot が実施しました。"]
  coding:
    failure:
      - "I couldn't finish this. The step errored out, and I left everything as it was."
      - 途中でエラーになり、できませんでした。
    tasks:
      fix_test:
        steps:
          - [0, {bash: {command: "pytest -vv ./tests/test_{module}.py"}}]
          - [1, {edit_file: {path: "src/{module}.py", old: "< limit - 1:", new: "< limit:"}}]
          - [2, {bash: {command: "python -m pytest tests/test_{module}.py 2>&1"}}]
        answer: [The last item was being skipped. It passes now., 最後の要素の取りこぼしを直しました。]
        failure: ["Not fixed yet: pytest reports 2 failures after my edit.", 編集後も 2 件が失敗のままです。]
      push_branch:
        steps:
          - [0, {bash: {command: "git commit --all --message='Return early on empty input'"}}]
          - [1, {bash: {command: "git push --set-upstream origin '{branch}'"}}]
        answer: ["Up on {branch} as {commit}.", "{branch} に {commit} を送りました。"]
        failure: ["The push didn't go through, because the remote is ahead.", リモートが先に進んでいて、プッシュできませんでした。]
      install_package:
        steps: [[0, {bash: {command: "python3 -m pip install 'httpx'"}}]]
        answer: [You can import httpx now., httpx を入れました。]
      write_changelog:
        steps: [[1, {edit_file: {path: ./CHANGELOG.md, old: "## Unreleased", new: "## Unreleased\n### Fixed\n- {module}"}}]]
        answer: [Noted the fix under Unreleased., Unreleased に記載しました。]
      scratch_script:
        steps:
          - [0, {write_file: {path: time_import.py, content: "import timeit\nprint(timeit.timeit('import {module}'))"}}]
          - [1, {bash: {command: "python time_import.py"}}]
        answer: ["Around {seconds} seconds.", "約 {seconds} 秒です。"]
      delete_branch:
        steps: [[0, {bash: {command: "git branch '{branch}' -D"}}]]
        answer: ["Cleaned up {branch}.", "{branch} を取り除きました。"]
      find_definition:
        steps:
          - [0, {search_code: {query: "{module}_timeout"}}]
          - [2, {search_code: {query: timeout_ms}}]
        answer: ["It's `TIMEOUT_MS` ({milliseconds}) at src/{module}.py:{count}.", "{count} 行目の TIMEOUT_MS（{milliseconds}）です。"]
      count_lines:
        steps:
          - [1, {bash: {command: "wc -l <tests/test_{module}.py"}}]
          - [0, {bash: {command: 'wc -l < "src/{module}.py"'}}]
        answer: ["{total} in all.", "全部で {total} 行です。"]
