# A rule is a program, the glob patterns of its first operands, and options that must be present. `a|b` is either, and
# a final `$` allows no further operand. The rule with the most terms wins, and then the most severe one.
read:
  - ls|ll|dir|cat|bat|tac|head|tail|less|more|nl|wc|stat|file|du|df|pwd|cd|pushd|popd|tree|realpath|readlink|basename|
    dirname|grep|egrep|fgrep|zgrep|zcat|rg|ag|ack|fd|find|locate|which|whereis|type|cut|tr|sort|paste|join|comm|column|
    fold|rev|diff|cmp|jq|yq|od|hexdump|strings|base64|md5sum|sha1sum|sha256sum|shasum|cksum|seq|expr|bc|sed|awk|gawk
  - echo|printf|true|false|test|[|:|sleep|wait|exit|set|read|man|printenv|whoami|id|groups|who|w|last|uname|uptime|free|
    nproc|lscpu|lsblk|lsof|ps|pgrep|pidof|pstree|top|htop|vmstat|iostat|mpstat|sar|dmesg|journalctl|netstat|ss|ping|
    traceroute|dig|nslookup|host|whois|getent|pg_isready|pg_dump|mysqldump|nvidia-smi
  - env|date|hostname|mount|history|ifconfig|uniq|xxd $
  - uniq|xxd * $
  - date +*
  - command -v|-V
  - crontab -l
  - nginx -t|-T
  - tar -t|--list
  - unzip -l
  - ip a|addr|address|link|route $
  - ip a|addr|address|link|route show
  - git status|log|diff|show|blame|grep|shortlog|describe|rev-parse|rev-list|ls-files|ls-tree|ls-remote|cat-file|
    merge-base|show-ref|check-ignore
  - git branch|tag|remote|reflog $
  - git branch|tag|config -l|--list
  - git branch --contains|--merged|--no-merged
  - git config --get|--get-all
  - git stash|worktree|remote|reflog list|show|get-url
  - git clean -n|--dry-run -f|--force
  - git clean -n|--dry-run
  - gh pr|issue|run|repo|release|workflow view|list|status|diff|checks
  - kubectl|oc get|describe|logs|top|explain|version|diff|events|wait|cluster-info|api-resources
  - kubectl|oc rollout status|history
  - kubectl|oc config view|current-context|get-contexts
  - kubectl|oc auth can-i
  - helm list|ls|status|get|history|show|template|search|lint|version
  - docker|podman|docker-compose ps|images|logs|inspect|stats|top|version|info|history|port|diff
  - docker|podman compose|container|image|volume|network|service|system ps|ls|list|logs|inspect|df
  - systemctl status|show|cat|is-*|list-*
  - service * status
  - supervisorctl|pm2 status|list|logs
  - terraform|tofu plan|show|output|validate|version
  - terraform|tofu state|workspace list|show
  - aws * describe-*|list-*|get-*|head-*|ls|tail|filter-log-events|query|scan|wait
  - gsutil ls|cat|du|stat
  - pip|npm|pnpm|yarn|brew|apt|gem|conda list|ls|show|view|info|freeze|outdated|search
  - redis-cli get|mget|keys|scan|exists|ttl|type|info|ping|dbsize|llen|lrange|hget|hgetall|smembers|scard|zrange|zcard

# Options and subcommands with which a program above runs other code.
unknown:
  - rg --pre
  - fd -x|-X|--exec|--exec-batch
  - sed|awk|gawk -f|--file
  - sort --compress-program

write:
  - mkdir|touch|cp|mv|ln|install|chmod|chown|chgrp|tee|patch|tar|zip|unzip|gzip|gunzip|rsync|scp|wget|mktemp|kill|pkill|
    killall|reboot|shutdown|useradd|usermod|passwd|crontab|mail|sendmail|createdb|pg_restore|logrotate|umount
  - sed|perl|yq -i|--in-place|--inplace
  - awk|gawk -i
  - sort|tree|base64 -o|--output
  - find -fprint|-fprintf|-fprint0|-fls
  - pg_dump -f|--file
  - mysqldump -r|--result-file
  - date -s|--set $
  - dmesg -c|-C|--clear
  - history -c $
  - ss -K|--kill
  - journalctl --rotate|--flush
  - nginx -s
  - git add|commit|push|pull|fetch|clone|init|merge|rebase|cherry-pick|revert|checkout|switch|stash|tag|branch|apply|am|
    mv|reset|config|remote|worktree|submodule
  - git diff|log|show --output
  - git restore --staged|-S
  - git rm --cached
  - gh pr|issue|run|repo|release|workflow create|edit|merge|close|reopen|comment|review|rerun|run|cancel
  - kubectl|oc apply|create|patch|edit|replace|scale|set|label|annotate|expose|autoscale|cordon|uncordon|drain|taint|cp|run
  - kubectl|oc rollout restart|undo|pause|resume
  - kubectl|oc config use-context|set*
  - helm install|upgrade|rollback
  - docker|podman|docker-compose run|start|stop|restart|kill|build|pull|push|tag|create|up|down|cp
  - docker|podman compose|container|service up|down|start|stop|restart|build|pull|scale|update
  - systemctl|supervisorctl|pm2 start|stop|restart|reload|enable|disable|mask|unmask|kill|daemon-reload
  - service * start|stop|restart|reload
  - terraform|tofu apply|init|import|taint|fmt
  - terraform|tofu plan -out
  - aws * create-*|put-*|update-*|modify-*|start-*|stop-*|reboot-*|run-*|attach-*|set-*|send-*|publish|cp|mv|sync|mb
  - aws s3api get-object
  - gsutil cp|mv|rsync
  - pip|npm|pnpm|yarn|brew|apt|apt-get|yum|dnf|apk|gem|conda|cargo|poetry|uv install|i|ci|add|uninstall|remove|update|
    upgrade|publish|sync
  - redis-cli set|setex|hset|lpush|rpush|sadd|zadd|incr|decr|expire|publish|rename

destructive:
  - rm|rmdir|unlink|shred|truncate|wipefs|mkfs|mkfs.ext4|mkfs.xfs|dropdb|dropuser|userdel
  - dd
  - find -delete
  - rsync --delete|--delete-after|--delete-before
  - crontab -r
  - journalctl --vacuum-time|--vacuum-size|--vacuum-files
  - git rm|clean|restore|filter-branch|filter-repo
  - git reset --hard
  - git checkout --|-f|--force
  - git checkout .
  - git push -f|--force|--force-with-lease|-d|--delete|--mirror
  - git push * +*|:*
  - git branch|tag -d|-D|--delete
  - git stash drop|clear
  - git reflog expire|delete
  - gh repo|release|issue delete
  - kubectl|oc delete
  - helm uninstall|delete
  - docker|podman|docker-compose rm|rmi
  - docker|podman container|image|volume|network|service|system|builder rm|prune
  - docker|podman compose down -v|--volumes
  - docker-compose down -v|--volumes
  - terraform|tofu destroy
  - terraform|tofu apply -destroy
  - terraform|tofu state rm
  - aws * delete-*|terminate-*|purge-*|rm|rb
  - aws s3 sync --delete
  - gsutil rm|rb
  - redis-cli del|unlink|hdel|flushall|flushdb

# The options that take the next word as their value.
value_options:
  git: -C -c -m --message --git-dir --work-tree --source -b
  gh: -R --repo
  kubectl|oc: -n --namespace --context --kubeconfig --cluster -l --selector -o --output -c --container --replicas
    --grace-period --timeout --field-selector
  helm: -n --namespace --kube-context -f --values --set
  docker|podman|docker-compose: -H --host --context --file -p --project-name -e --env -u --user -w --workdir --filter
  aws: --region --profile --output --query --endpoint-url
  systemctl: -H --host -t --type
  redis-cli: -h -p -a -n -u
  truncate: -s --size
  shred: -n
  find: -type -mtime -mmin -atime -ctime -size -maxdepth -mindepth -user -perm -newer
  sed: -e --expression -f --file
  awk|gawk: -F -v -f
  psql: -c --command -d --dbname -h --host -p --port -U --username -f --file -o --output -v -F -P
  mysql|mariadb: -e --execute -h --host -P --port -u --user -D --database -p
  clickhouse-client: -q --query -h --host --port -u --user -d --database
  sqlite3|duckdb: -cmd -init -separator -c
  curl: -X --request -d --data --data-raw --data-binary --data-urlencode --json -F --form -T --upload-file -H --header -o
    --output -u --user -w --write-out -m --max-time -A --user-agent -b --cookie -c --cookie-jar -D --dump-header -K
    --config --connect-timeout --retry
  bash|sh|zsh|dash: -c -o
  sudo|doas: -u -g -h -p
  env: -u -C
  timeout: -s -k --signal --kill-after
  nice|watch|ionice: -n -c
  xargs: -n -I -P -L -d -a
  ssh: -i -p -l -o -F -J -L -R
