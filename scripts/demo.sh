#!/bin/sh
# Decodes a trace of five processes on four CPUs. `make demo` sets the environment.
set -eu

if [ -z "$AUXTRACE_CORPUS" ]; then
    cat >&2 <<END
The demo decodes a trace from pt-model.tar.zst, which is not part of this repository.
If you have that archive, name its folder:  make demo TRACES=FOLDER
The program is built. On a machine with Intel PT, try it on a trace of your own:
    perf record -e intel_pt//u -- ls
    $AUXTRACE_BUILD/auxtrace stats
END
    exit 1
fi

show() {
    printf '\n$ %s\n' "$1"
    eval "$1"
}

PATH=$AUXTRACE_BUILD:$PATH
cd "$AUXTRACE_CORPUS/pt-model"
echo "mix.data holds real programs' control flow; its packets, clock and schedule are modelled."
show 'auxtrace stats -i mix.data --symfs sysroot'
show 'auxtrace script -i mix.data --symfs sysroot --itrace=be | head'
