#!/bin/sh
# Usage: arm64-sysroot.sh FOLDER
# Unpacks the arm64 builds of our libraries into FOLDER, from the machine's own apt sources. It needs
# no privilege, and apt keeps its state in FOLDER, so the machine's packages stay as they are.
set -eu

mkdir -p "$1/apt/lists/partial" "$1/apt/archives/partial"
root=$(realpath "$1")
: >"$root/apt/status"

apt_arm64() {
    apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 \
        -o APT::Sandbox::User="$(id -un)" -o Dir::State="$root/apt" -o Dir::Cache="$root/apt" \
        -o Dir::State::Status="$root/apt/status" "$@"
}

libraries=$(sed -n 's/^build  *//p' "$(dirname "$0")/packages.txt" | tr ' ' '\n' | grep -e '-dev$')
apt_arm64 update
# shellcheck disable=SC2086 # Package names hold no spaces.
apt_arm64 install --download-only --no-install-recommends libc6-dev $libraries
for package in "$root"/apt/archives/*.deb; do
    dpkg-deb --extract "$package" "$root"
done
rm -r "$root/apt"

# A link with an absolute target would lead out of the folder.
find "$root" -type l -lname '/*' | while read -r link; do
    ln --symbolic --force --no-dereference --relative "$root$(readlink "$link")" "$link"
done
