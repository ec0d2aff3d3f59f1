#!/bin/sh
# Records examples/cache.c and decodes the trace. `make demo` sets the environment.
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

echo "In examples/cache.c three threads serve requests, and a few requests are very slow."
show 'Record every branch:' \
    'auxtrace record --no-buildid-cache -- ./cache'
show 'Count what each thread ran:' \
    'auxtrace stats --strict'
show 'Record again, and stop at the first request that takes over 300 us:' \
    'auxtrace record --no-buildid-cache -o slow.data \
    --trigger handle_request --trigger-slower-than 300us -- ./cache 2>&1 | tee slow.log'
tid=$(sed -n 's/.*at the trigger in thread \([0-9]*\).*/\1/p' slow.log)
show 'The last calls of that thread: a usual request, and then the slow one:' \
    "auxtrace script -i slow.data --tid $tid --itrace=c -F ip,sym,addr |
    awk '\$2 ~ /serve|request|table/ && \$4 { print \$2, \$3, \$5 }' | uniq -c | tail -n 11"
printf '\nThe traces are in %s.\n' "$PWD"
