"""Runs a program on a new terminal, in cooked mode, and joins that to standard input and output."""
import os
import pty
import sys
import threading


def copy(source, target):
    try:
        while data := os.read(source, 65536):
            while data:
                data = data[os.write(target, data):]
    except OSError:
        pass


def type_until_hang_up():
    copy(0, master)
    os._exit(129)


child, master = pty.fork()
if child == 0:
    os.execvp(sys.argv[1], sys.argv[1:])
threading.Thread(target=type_until_hang_up, daemon=True).start()
copy(master, 1)
status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
os._exit(status if status >= 0 else 128 - status)
