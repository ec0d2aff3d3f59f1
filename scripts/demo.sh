#!/bin/sh
# Records examples/cache.c and finds why a request was slow. `make demo` sets the environment.
set -eu

show() {
    printf '\n%s\n$ %s\n' "$1" "$2"
    eval "$2"
}

example=$(realpath "$(dirname "$0")/../examples/cache.c")
PATH=$AUXTRACE_BUILD:$PATH
mkdir -p "$AUXTRACE_BUILD/demo"
cd "$AUXTRACE_BUILD/demo"
cc -g -O1 -fno-inline -D_GNU_SOURCE -pthread -Wl,-z,now -o cache "$example"

# Intel PT's default clock is coarser than a usual request.
case $(uname -m) in
x86_64) clock=' -e intel_pt/cyc/u' ;;
*) clock= ;;
esac

echo "In examples/cache.c three threads serve 36,000 requests, and a few are very slow."
show 'Record every branch:' \
    "auxtrace record$clock --no-buildid-cache -- ./cache"
show 'Measure each request, and ask why the slowest was slow:' \
    'auxtrace calls handle_request --top 3'
show 'Draw every call on a page:' \
    'auxtrace export --format html -o cache.html'
printf '\nOpen %s/cache.html in a browser. The trace is beside it.\n' "$PWD"
