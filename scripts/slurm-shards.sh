#!/bin/sh
# Usage: slurm-shards.sh N OUTPUT COMMAND [ARGUMENT...]
# Runs `auxtrace COMMAND ARGUMENT...` as a Slurm job array of N shards, and then a job that merges
# them into OUTPUT. Prints the ids of the two jobs, and does not wait for them.
#
# The nodes must share the current folder, the trace and its binaries. The environment can give:
#   AUXTRACE       the program (default: auxtrace)
#   SHARD_OPTIONS  more options for the array's sbatch, as in "--cpus-per-task=8 --time=10"
#   MERGE_OPTIONS  the same for the merge
set -eu

case ${1-} in
'' | 0* | *[!0-9]*) set -- ;;
esac
if [ $# -lt 3 ]; then
    echo "usage: $0 N OUTPUT COMMAND [ARGUMENT...]" >&2
    exit 2
fi
count=$1
output=$2
shift 2
for argument; do
    case $argument in
    -o* | --output* | --shard*)
        echo "$0: leave out $argument: the result goes to $output, in $count shards" >&2
        exit 2
        ;;
    esac
done

if ! program=$(command -v "${AUXTRACE:-auxtrace}"); then
    echo "$0: cannot find ${AUXTRACE:-auxtrace}; set AUXTRACE to its path" >&2
    exit 1
fi

# Each submission has a folder of its own, so that no shard of an earlier one is merged.
folder=$(realpath "$(mktemp -d -- "$output.shards.XXXXXX")")
logs=$(printf '%s\n' "$folder" | sed 's/%/%%/g')

# A shard appears whole or not at all, so a task that is requeued simply starts again.
cat >"$folder/shard.sh" <<'EOF'
#!/bin/sh
program=$1 folder=$2 count=$3
shift 3
command=$1
shift
exec "$program" "$command" --shard "$SLURM_ARRAY_TASK_ID/$count" \
    -o "$folder/$SLURM_ARRAY_TASK_ID.shard" -j "${SLURM_CPUS_PER_TASK:-1}" "$@"
EOF

# The pattern leaves out the temporary file of a task that was killed.
cat >"$folder/merge.sh" <<'EOF'
#!/bin/sh
exec "$1" merge -o "$3" -- "$2"/*.shard
EOF

# shellcheck disable=SC2086 # The options are several words.
array=$(sbatch --parsable --job-name=auxtrace-shard --array="1-$count" --requeue \
    --output="$logs/%a.log" --open-mode=append ${SHARD_OPTIONS-} \
    "$folder/shard.sh" "$program" "$folder" "$count" "$@")
array=${array%%;*}

# It runs even if a task fails, and then fails with the names of the missing shards.
# shellcheck disable=SC2086
if ! merge=$(sbatch --parsable --job-name=auxtrace-merge --dependency="afterany:$array" \
    --output="$logs/merge.log" ${MERGE_OPTIONS-} \
    "$folder/merge.sh" "$program" "$folder" "$output"); then
    scancel "$array"
    exit 1
fi

echo "$0: the shards and their logs go to $folder" >&2
echo "$array ${merge%%;*}"
