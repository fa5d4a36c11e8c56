# The default image of a box that has a Docker engine of its own.
# Its tag is the hash of Dockerfile and this file together.
ARG BASE
FROM $BASE

RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends docker.io iptables \
 && rm -rf /var/lib/apt/lists/*
