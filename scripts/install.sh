#!/bin/sh
# Usage: install.sh BUILD PREFIX [DESTDIR]
#        install.sh --remove PREFIX [DESTDIR]
# Copies a finished build under DESTDIR/PREFIX, or removes it from there. It only reads BUILD, so
# `sudo make install` leaves nothing of root's in it.
set -eu
umask 022

source=$(dirname "$0")/..
build=$1
prefix=${2%/}
destdir=${3-}
top=$destdir$prefix

# Whatever install_files writes, of this version or another.
remove_files() {
    rm -f "$top/bin/auxtrace" "$top"/lib/libauxtrace.a "$top"/lib/libauxtrace.so* \
        "$top/lib/pkgconfig/auxtrace.pc" \
        "$top/share/man/man1/auxtrace.1" "$top"/share/man/man1/auxtrace-*.1 \
        "$top/share/bash-completion/completions/auxtrace" "$top/share/zsh/site-functions/_auxtrace"
    rm -rf "$top/lib/auxtrace" "$top/include/auxtrace" "$top/share/doc/auxtrace"
}

# put MODE FOLDER FILE...
put() {
    mode=$1 folder=$top/$2
    shift 2
    mkdir -p "$folder"
    install -m "$mode" "$@" "$folder"
}

install_files() {
    manual=$build/scripts/manual
    soname=$(readlink "$build/libauxtrace.so")
    library=$(readlink "$build/$soname")

    put 755 bin "$build/auxtrace"
    put 644 lib "$build/$library"
    ln -sf "$library" "$top/lib/$soname"
    ln -sf "$soname" "$top/lib/libauxtrace.so"
    # The build's archive is thin: it only names its members.
    rm -f "$top/lib/libauxtrace.a"
    ar t "$build/libauxtrace.a" | xargs -d '\n' ar rcsD "$top/lib/libauxtrace.a"
    # src/record/plugin_path.c looks here.
    put 644 lib/auxtrace "$build/auxtrace-qemu.so"
    put 644 include/auxtrace "$source"/include/auxtrace/*.h

    mkdir -p "$top/lib/pkgconfig"
    {
        printf 'prefix=%s\n' "$prefix" | sed 's/ /\\ /g'
        sed "s/@VERSION@/${library#*.so.}/" "$source/scripts/auxtrace.pc.in"
    } >"$top/lib/pkgconfig/auxtrace.pc"

    put 644 share/man/man1 "$manual"/man1/*.1
    put 644 share/zsh/site-functions "$manual/_auxtrace"
    put 644 share/bash-completion/completions "$manual/auxtrace"
    put 644 share/doc/auxtrace "$source/README.md" "$source/LICENSE"
    put 644 share/doc/auxtrace/docs "$source"/docs/*.*
    put 644 share/doc/auxtrace/examples "$source"/examples/*.*
    put 755 share/doc/auxtrace/scripts "$source/scripts/slurm-shards.sh"
}

case $2 in
/*) ;;
*)
    echo "PREFIX must be an absolute path, and is \"$2\"" >&2
    exit 2
    ;;
esac

if [ "$build" = --remove ]; then
    remove_files
else
    install_files
fi

# The loader finds a library in /usr/local/lib only through its cache.
if [ -z "$destdir" ] && [ "$(id -u)" -eq 0 ]; then
    PATH=$PATH:/sbin "${LDCONFIG:-ldconfig}"
fi
