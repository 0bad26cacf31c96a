#!/bin/sh
# Does what the prompts of `passdown run` ask. Given a feature's id, it is cut off in that one.
set -e
prompt=$(cat)
printf '%s\n' "$prompt" > "../prompt-${PASSDOWN_SESSION%%-*}"
feature=$(printf '%s\n' "$prompt" | sed -n '1s/.*Work on \([^,]*\),.*/\1/p')

if [ -z "$feature" ]; then
    cat > features.json <<'END'
[{"id": "F01", "description": "Greets", "steps": ["Run it"], "passes": false},
 {"id": "F02", "description": "Waves", "steps": ["Run it"], "passes": false}]
END
    passdown import
    printf '#!/bin/sh\ntest -f features.json\n' > init.sh
    chmod +x init.sh
    exec passdown done "Planned" -m "Set up the project"
fi

passdown start
echo half >> "$feature.txt"
if [ "$feature" = "$1" ]; then
    passdown note "wrote the first half"
    passdown check -- sh -c "echo the second half is missing; grep -q whole $feature.txt" || true
    echo "You've hit your usage limit."
    exit 1
fi
echo whole >> "$feature.txt"
passdown done "$feature works" -m "Build it" -- grep -q whole "$feature.txt"
