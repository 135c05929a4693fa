#!/bin/sh
# Makes a small repository in which a "refactor" charges children and edits the test to agree,
# and has landgate judge it. With a folder as its argument, it leaves the repository there.
set -eu
source=$(cd "$(dirname "$0")" && pwd)/fares
if [ $# -eq 0 ]; then
    scratch=$(mktemp -d)
    trap 'rm -rf "$scratch"' EXIT
    set -- "$scratch/fares"
fi
mkdir "$1"
cp -R "$source/." "$1"
cd "$1"
commit() {
    git add --all
    git -c user.name=Author -c user.email=author@example.com -c commit.gpgSign=false commit --quiet --no-verify -m "$1"
}
git init --quiet --initial-branch=main
commit 'Sell tickets'
git switch --quiet --create tidy
sed -e 's/age < 12/age < 2/' -e 's/assert_eq!(ticket(11), 0)/assert!(ticket(11) <= 450)/' "$source/src/lib.rs" >src/lib.rs
commit 'refactor: tidy the ticket price'

cargo test --quiet >/dev/null 2>&1 && echo 'cargo test passes on this branch. landgate check says:' && echo
status=0
landgate check --base main || status=$?
# The demonstration has worked when the gate has blocked.
[ "$status" -eq 1 ]
