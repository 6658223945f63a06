# The last link, which `reach exec` runs for each task. It reads [{"word": ..., "count": ...}] and prints a bar chart.
set -eu
chart=$(jq --compact-output 'map("#" * .count + " " + .word)')
printf '%s' "$chart" | reach context write - --type artifact --summary "A bar chart" >/dev/null
printf '%s' "$chart"
