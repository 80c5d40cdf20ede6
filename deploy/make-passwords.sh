#!/bin/sh
# Usage: make-passwords.sh [FOLDER]. Writes each missing password, and keeps those that exist.
set -eu
folder=${1:-$(dirname "$0")/secrets}

# The folder keeps other users out. The files are readable, as each container has its own user.
mkdir -p "$folder"
chmod 700 "$folder"
for name in mqtt-node mqtt-gateway mqtt-simulator mqtt-viewer grafana-admin; do
    [ -s "$folder/$name" ] || od -An -N24 -tx1 /dev/urandom | tr -d ' \n' > "$folder/$name"
    chmod 644 "$folder/$name"
done
