#!/usr/bin/env bash
# Runs example-films, whose path is the argument, on odd files and on bad ones.
set -euo pipefail

# shellcheck source=examples/support/expect.sh
source "$(dirname "$0")/support/expect.sh"

# usage: expect_of_json STATUS WORDS JSON
expect_of_json() {
  printf '%s' "$3" >"$scratch/films.json"
  expect "$1" "$2" "$scratch/films.json"
}

expect_of_json 0 '4 films became 5 rows' '[
  {"title": "Either/Or?", "year": 1997, "genres": ["Drama", "Rock/Pop", "Drama"], "cast": [")"]},
  {"title": "Either/Or?", "year": 1997, "genres": ["Drama"], "cast": []},
  {"title": "Either/Or? (2)", "year": 1999, "genres": ["Drama"], "href": null},
  {"title": "Été", "year": 2001, "genres": []}]'

expect_of_json 1 'films.json, line 2: not JSON' $'[\n{"title": '
expect_of_json 1 'films.json, line 1: not JSON' $'[{"title": "\xff", "year": 1}]'
expect_of_json 1 'films.json: not a JSON array of films' '{}'
expect_of_json 1 'films.json: not a JSON array of films' '[]'
expect_of_json 1 'film 1: it must be an object' '[1]'
expect_of_json 1 'film 1: "title" must be a string' '[{"title": 300, "year": 2007}]'
expect_of_json 1 'film 2: "year" must be an integer' '[{"title": "A", "year": 1}, {"title": "B"}]'
expect_of_json 1 '"cast" must be an array of strings' '[{"title": "A", "year": 1, "cast": [1]}]'
expect 1 "cannot read $scratch/absent.json" "$scratch/absent.json"
expect 1 "cannot read $scratch" "$scratch"
expect 2 'usage:' --unknown
