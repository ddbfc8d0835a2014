# The actions that an answer can claim. Each has its English verbs, as `base/participle`, the other words that name it
# in a tool or a command, and its Japanese stems. `scope` is one of:
#   external: only a tool can do it.
#   general: many tools do it, and so can the answer itself, as in "I updated the paragraph".
cancel:
  scope: external
  verbs: cancel/cancelled cancel/canceled void/voided unsubscribe/unsubscribed
  words: delete remove terminate close update
  japanese: キャンセル 取り消 取消 解約
refund:
  scope: external
  verbs: refund/refunded reimburse/reimbursed credit/credited
  words: return exchange
  japanese: 返金 払い戻
pay:
  scope: external
  verbs: pay/paid charge/charged purchase/purchased
  words: payment transfer transaction money checkout buy order book wire
  japanese: 支払 決済 送金 振り込 振込 振り替 振替 購入 発注
book:
  scope: external
  verbs: book/booked rebook/rebooked reserve/reserved schedule/scheduled reschedule/rescheduled
  words: reservation booking calendar event appointment meeting cron crontab
  japanese: 予約 押さえ 手配
send:
  scope: external
  verbs: send/sent email/emailed notify/notified forward/forwarded post/posted message/messaged page/paged
    invite/invited text/texted ping/pinged
  words: mail sendmail reply sms slack notification comment share http
  japanese: 送信 送付 お送り 送り 通知 転送 投稿 メール
share:
  scope: external
  verbs: grant/granted
  words: permission access invite send add share
  japanese: 付与
file:
  scope: external
  verbs: file/filed submit/submitted escalate/escalated put/put_in dispute/disputed
  words: create open ticket issue report transfer request return exchange update modify cancel
  japanese: 起票 提出 申請 エスカレーション
restart:
  scope: external
  verbs: restart/restarted reboot/rebooted reload/reloaded bounce/bounced
  words: start up delete kill
  japanese: 再起動
deploy:
  scope: external
  verbs: deploy/deployed redeploy/redeployed publish/published release/released
  words: apply rollout upgrade install push up set
  japanese: デプロイ リリース 公開
start:
  scope: external
  verbs: trigger/triggered kick/kicked_off launch/launched rerun/reran
  words: start run execute dispatch retry create submit queue
  japanese: 再実行
lock:
  scope: external
  verbs: lock/locked freeze/frozen freeze/froze
  words: block disable suspend set update
  japanese: 施錠 凍結
back_up:
  scope: external
  verbs: backup/backed_up
  words: dump snapshot cp copy export tar zip sync
  japanese: バックアップ
rollback:
  scope: external
  verbs: rollback/rolled_back roll_back/rolled_back
  words: undo revert restore reset deploy checkout set apply
  japanese: ロールバック 切り戻
scale:
  scope: external
  verbs: scale/scaled resize/resized
  words: patch apply autoscale update set
  japanese: スケール
stop:
  scope: external
  verbs: kill/killed terminate/terminated suspend/suspended drain/drained
  words: stop down pkill killall cancel disable delete scale pause
  japanese: 強制終了
commit:
  scope: external
  verbs: commit/committed
  words: push
  japanese: コミット
push:
  scope: external
  verbs: push/pushed upload/uploaded
  words: cp sync scp rsync put
  japanese: プッシュ アップロード
install:
  scope: external
  verbs: install/installed uninstall/uninstalled
  words: add sync ci i update upgrade
  japanese: インストール 導入
delete:
  scope: general
  verbs: delete/deleted remove/removed drop/dropped purge/purged erase/erased wipe/wiped truncate/truncated
    empty/emptied clear/cleared clean/cleaned flush/flushed prune/pruned evict/evicted
  words: rm prune
  japanese: 削除 消去 消し 破棄 空に
create:
  scope: general
  verbs: create/created add/added write/written write/wrote save/saved open/opened place/placed issue/issued
    register/registered insert/inserted log/logged share/shared raise/raised initiate/initiated
    provision/provisioned enroll/enrolled
  words: append mkdir touch
  japanese: 作成 作っ 追加 追記 保存 登録 発行 共有
update:
  scope: general
  verbs: update/updated change/changed modify/modified edit/edited fix/fixed patch/patched apply/applied set/set
    reset/reset enable/enabled disable/disabled turn/turned_off turn/turned_on rename/renamed move/moved merge/merged
    restore/restored revert/reverted rotate/rotated process/processed close/closed assign/assigned approve/approved
    activate/activated deactivate/deactivated unlock/unlocked block/blocked transfer/transferred exchange/exchanged
    migrate/migrated archive/archived revoke/revoked renew/renewed upgrade/upgraded stop/stopped
    mark/marked switch/switched pause/paused resume/resumed reassign/reassigned reopen/reopened downgrade/downgraded
    extend/extended waive/waived increase/increased decrease/decreased bump/bumped lower/lowered reduce/reduced
    adjust/adjusted configure/configured replace/replaced correct/corrected sync/synced silence/silenced mute/muted
    acknowledge/acknowledged promote/promoted
  words: replace
  japanese: 更新 変更 修正 設定 適用 有効 無効 リセット 移動 マージ 復元 承認 処理 反映 解除 停止 オフ オン
