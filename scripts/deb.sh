#!/bin/sh
# Usage: deb.sh BUILD
# Makes BUILD/auxtrace_VERSION_ARCH.deb of a finished native build. It needs no privilege.
set -eu
umask 022

scripts=$(realpath "$(dirname "$0")")
build=$(realpath "$1")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
trap 'exit 1' HUP INT TERM
root=$work/debian/auxtrace

"$scripts/install.sh" "$build" /usr "$root"
version=$(sed -n 's/^Version: //p' "$root/usr/lib/pkgconfig/auxtrace.pc")
architecture=$(dpkg --print-architecture)
cd "$root"

# Debian's policy, where it differs from a plain installation.
set -- usr/bin/auxtrace "usr/lib/libauxtrace.so.$version" usr/lib/auxtrace/auxtrace-qemu.so
strip --strip-unneeded --remove-section=.comment "$@"
strip --strip-debug --remove-section=.comment --enable-deterministic-archives usr/lib/libauxtrace.a
gzip -9n usr/share/man/man1/*
mv usr/share/zsh/site-functions usr/share/zsh/vendor-completions
rm usr/share/doc/auxtrace/LICENSE
cat >usr/share/doc/auxtrace/copyright <<EOF
auxtrace is under the Apache License, Version 2.0, whose text is in
/usr/share/common-licenses/Apache-2.0.
EOF

mkdir DEBIAN
echo 'activate-noawait ldconfig' >DEBIAN/triggers
echo "libauxtrace $(readlink usr/lib/libauxtrace.so | sed 's/.*\.//') auxtrace (>= $version)" \
    >DEBIAN/shlibs
find usr -type f | LC_ALL=C sort | xargs md5sum >DEBIAN/md5sums

# dpkg-shlibdeps runs only at the top of a source package.
touch "$work/debian/control"
depends=$(cd "$work" && for file; do echo "debian/auxtrace/$file"; done | xargs dpkg-shlibdeps -O)

# From version 9 Debian's qemu-user is static, and loads no plugin. The recommended libraries are
# loaded when first needed. The suggested packages are for linking with libauxtrace.a.
cat >DEBIAN/control <<EOF
Package: auxtrace
Version: $version
Architecture: $architecture
Maintainer: ${DEBFULLNAME:-auxtrace}${DEBEMAIL:+ <$DEBEMAIL>}
Installed-Size: $(du -sk --apparent-size usr | cut -f 1)
Depends: ${depends#shlibs:Depends=}
Recommends: qemu-user (>= 1:7.1), qemu-user (<< 1:9), libcapstone4, libdebuginfod1, libopencsd1
Suggests: libdw-dev, libelf-dev, libiberty-dev, libinih-dev, libjansson-dev, libprotobuf-c-dev, \
libtraceevent-dev, libzstd-dev, libzydis-dev, zlib1g-dev
Section: devel
Priority: optional
Description: recorder and decoder of hardware traces
 auxtrace records every branch that a program takes, and decodes that trace into
 profiles, latencies, coverage and the path to a crash. It reads Intel PT and
 BTS, and Arm CoreSight and SPE, in Linux's perf.data. With qemu-user it records
 on a machine that has no trace hardware.
 .
 This package has the program, and the C library with its headers.
EOF

package=auxtrace_${version}_$architecture.deb
dpkg-deb --root-owner-group -Zgzip --build "$root" "$work/$package" >/dev/null
mv "$work/$package" "$build"
echo "Made $build/$package"
