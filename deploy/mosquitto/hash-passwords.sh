#!/bin/sh
# Usage: hash-passwords.sh FOLDER FILE. Each FOLDER/mqtt-USER becomes a line of Mosquitto's FILE.
set -eu
umask 077
for secret in "$1"/mqtt-*; do
    password=$(tr -d '\r\n' < "$secret")
    printf '%s:%s\n' "${secret##*/mqtt-}" "$password"
done > "$2"
mosquitto_passwd -U "$2"
