# The first process of a machine. It reaps orphans while the guest runs, and by ending with the guest
# it ends the machine. It tells the host that the sandbox stands, and starts nothing until the host
# answers that it has recorded this process: a host that dies in between leaves no machine running.
echo >&0 && read -r _ && "$@" </dev/null
exit
