#!/bin/sh
# Usage: install-packages.sh PURPOSE...
# Installs the packages of packages.txt that are missing on Debian 12, and names them elsewhere.
# With INSTALL_PACKAGES=no in the environment, it only ever names them.
set -eu

list=$(dirname "$0")/packages.txt

installed=$(dpkg-query --show --showformat ' ${db:Status-Status}:${Package} ' 2>/dev/null) || true
missing=
for purpose; do
    packages=$(sed -En "s/^([a-z]+,)*$purpose(,[a-z]+)* +//p" "$list")
    if [ -z "$packages" ]; then
        echo "$list has no purpose named $purpose" >&2
        exit 2
    fi
    for package in $packages; do
        case $installed in
        *" installed:$package "*) ;;
        *) missing="$missing $package" ;;
        esac
    done
done
[ -n "$missing" ] || exit 0

# shellcheck disable=SC2046,SC2086 # Package names hold no spaces.
set -- $(printf '%s\n' $missing | sort -u)

if [ "${INSTALL_PACKAGES-}" = no ]; then
    echo "These packages are missing: $*"
    exit 0
fi
if ! grep -qsx VERSION_CODENAME=bookworm /etc/os-release; then
    echo "This is not Debian 12. If the next step fails, install your system's equivalents of: $*"
    exit 0
fi

sudo=
if [ "$(id -u)" -ne 0 ]; then
    if ! command -v sudo >/dev/null; then
        echo "Packages are missing and there is no sudo. As root, run: apt-get install $*" >&2
        exit 1
    fi
    sudo=sudo
fi

# Slurm's and munge's packages would start their daemons, and the tests start their own.
policy=/usr/sbin/policy-rc.d
if [ ! -e $policy ] && echo "$*" | grep -qE 'munge|slurm'; then
    trap '$sudo rm -f $policy' EXIT
    trap 'exit 1' HUP INT TERM
    printf '#!/bin/sh\nexit 101\n' | $sudo install -m 755 /dev/stdin $policy
fi

echo "Installing missing packages with ${sudo:+sudo }apt-get: $*"
$sudo apt-get update -qq
$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "$@"

# Nor are they to start at the next boot.
for package; do
    case $package in
    munge | slurmctld | slurmd) $sudo update-rc.d "$package" disable ;;
    esac
done
