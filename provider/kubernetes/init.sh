# The box's first process. It reaps orphans, which the guest does not, and passes on the signal to end.
set -m
"$0" boot &
trap 'kill $!; wait $!' TERM
wait $!
