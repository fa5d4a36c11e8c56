"""Prints those of its arguments, each KIND:ADDRESS[:PORT], that answer. A bound socket is tied to eth0."""
import socket
import sys

ECHO_REQUEST = b"\x08\0\0\0\0\0\0\1"
KINDS = {
    "tcp": (socket.SOCK_STREAM, 0),
    "bound": (socket.SOCK_STREAM, 0),
    "udp": (socket.SOCK_DGRAM, 0),
    "icmp": (socket.SOCK_DGRAM, socket.IPPROTO_ICMP),
}


def answers(kind, address, port="7"):
    with socket.socket(socket.AF_INET, *KINDS[kind]) as s:
        if kind == "bound":
            s.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"eth0")
        s.settimeout(3)
        try:
            s.connect((address, int(port)))
            s.send(ECHO_REQUEST)
            return bool(s.recv(100))
        except OSError:
            return False


print(*(target for target in sys.argv[1:] if answers(*target.split(":"))))
