# What the simulated clouds' machines start from: the default image without the box's user and folders,
# and with an sshd. Each simulator adds its vendor's user at boot.
ARG BASE
FROM $BASE
WORKDIR /
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends openssh-server \
 && rm -rf /var/lib/apt/lists/* /etc/ssh/ssh_host_* /etc/sudoers.d/agentbox /workspace \
 && userdel --remove vscode
