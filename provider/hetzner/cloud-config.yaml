#cloud-config
# Any process on the server can read this, so it holds nothing secret.
hostname: %q
manage_etc_hosts: localhost
disable_root: false
ssh_pwauth: false
# An expired password makes sshd refuse commands that have no terminal.
chpasswd:
  expire: false
# A server from a snapshot must not answer with the host key of the one that it was copied from.
ssh_deletekeys: true
ssh_genkeytypes: [ed25519]
