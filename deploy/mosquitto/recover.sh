#!/bin/sh
# Usage: recover.sh DATABASE. A power cut can leave the file filled with zeros, and Mosquitto then
# never starts. Such a file is moved aside; the node reports the lost session.
set -eu
if [ -s "$1" ] && [ "$(head -c 15 "$1" | tail -c 12 | tr -d '\000')" != "mosquitto db" ]; then
    aside="$1.damaged-$(date -u +%Y%m%dT%H%M%SZ)"
    mv "$1" "$aside"
    echo "$1 is damaged, and is kept as $aside. The broker starts empty." >&2
fi
