#!/nacos-prestop/busybox sh
# shellcheck shell=dash disable=SC1091,SC2154 # sidecar.properties sets host, port, holdSeconds and deadlineSeconds
# The app's preStop hook. It runs in the app's container, so it outlives the sidecar and needs nothing from the image.

dir=${0%/*}
busybox=$dir/busybox

# Sets `now`, in hundredths of a second.
read_clock() {
  read -r now _ </proc/uptime
  now=$((${now%.*} * 100 + 1${now#*.} - 100))
}

ask_sidecar() { # SECONDS
  IFS= read -r token <"$dir/token"
  answer=$("$busybox" timeout "$1" "$busybox" wget -q -O - -Y off --header "Authorization: Bearer $token" \
    "http://$host:$port/prestop" 2>&1)
  case $answer in *'"outcome"'*) ;; *) return 1 ;; esac
}

read_clock
started=$now

# Tells the starter, even if the sidecar is dead.
umask 022
true >"$dir/hook.$$" && "$busybox" mv -f "$dir/hook.$$" "$dir/hook"

# A sidecar that is restarted takes the hold over again.
while
  . "$dir/sidecar.properties"
  read_clock
  [ $((now - started)) -lt $((holdSeconds * 100)) ]
do
  # The sidecar had its own SIGTERM first, and has finished.
  if [ -e "$dir/released" ]; then exit 0; fi
  seconds_left=$(((started + deadlineSeconds * 100 - now + 10) / 100))
  if [ "$seconds_left" -gt 0 ] && ask_sidecar "$seconds_left"; then
    printf '%s\n' "$answer"
    exit 0
  fi
  "$busybox" sleep 0.2
done

echo "nacos-prestop: the sidecar gave no answer, so the hook waited for the slowest caller. $answer" >&2
# The kubelet turns a failure into an event and goes on. Compose would leave the app running.
[ -z "${KUBERNETES_SERVICE_HOST:-}" ]
