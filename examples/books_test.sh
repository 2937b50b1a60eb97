#!/usr/bin/env bash
# Runs example-books on odd files and on bad ones, or on the goodbooks-10k file if it is named.
#
# usage: books_test.sh PROGRAM [FILE]
set -euo pipefail

# shellcheck source=examples/support/expect.sh
source "$(dirname "$0")/support/expect.sh"

# usage: expect_of_csv STATUS WORDS CSV
expect_of_csv() {
  printf '%s' "$3" >"$scratch/books.csv"
  expect "$1" "$2" "$scratch/books.csv"
}

if (($# > 1)); then
  if [[ ! -f $2 ]]; then
    echo "skipped: there is no $2"
    exit 77
  fi
  expect 0 'Stored 9277 books. Left out: 700 with no ISBN, 23 with an invalid one, 0 repeated.' "$2"
  exit
fi

header=$'isbn,title,original_publication_year\n'

# Lost zeros, hyphens and a small x are mended. A wrong check digit is not.
expect_of_csv 0 'Stored 3 books. Left out: 1 with no ISBN, 2 with an invalid one, 1 repeated.' \
  "$header"'19,"One, ""Two""",1813.0
0-00-000001-9,Again,1813
6x,Été,-750.0
27,Undated,
,Unnumbered,2001.0
28,Mistyped,2001.0
9.78043902348e+12,Rounded,2001.0'
expect_of_csv 0 '0000000019   1813  "A; B"' \
  $'\xef\xbb\xbfMy books\r\n\r\nTitle;ISBN;Original_Publication_Year\r\n"A; B";19;1813,0\r\n;;\r\n'

expect_of_csv 1 'books.csv: not UTF-8 CSV with the columns' $'isbn,title\n19,A'
expect_of_csv 1 'books.csv: no row has a valid ISBN' "$header"
expect_of_csv 1 'row 2: the year "soon" is not a whole number' "${header}19,A,soon"
expect_of_csv 1 'row 2: it has 4 cells, and the header has 3' "${header}19,A,B,1813"
expect_of_csv 1 'row 2: a quote is misplaced' "${header}19,\"A,1813"
expect_of_csv 1 'UTF-8' "${header}19,"$'\xe9'",1813"
expect 1 "cannot read $scratch/absent.csv" "$scratch/absent.csv"
expect 2 'usage:' one.csv two.csv
