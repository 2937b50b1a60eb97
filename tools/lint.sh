#!/usr/bin/env bash
# lint.sh BUILD_DIR [FILES]
# Runs every linter on the files, or on all code. `./dev lint` installs them and configures BUILD_DIR.
set -euo pipefail

root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
readonly root build_dir=$1 node_dir=$root/tests/gateway/node
shift

say() { echo "lint: $*" >&2; }

project_files() {
  find "$root" -mindepth 1 \
    \( -path "$root/build*" -o -name .git -o -name .cache -o -name node_modules \) -prune -o -type f \
    \( -name '*.[ch]pp' -o -name '*.sh' -o -name '*.py' -o -name '*.js' -o -executable \) -print
}

is_shell_script() { [[ $1 == *.sh ]] || grep -qsIzE '^#![^[:cntrl:]]*[/ ](ba)?sh\b' "$1"; }

# What clang-tidy must read in order to see the sources: for each, the unity file that includes it,
# or else itself. The largest come first, so that no core is left alone with one at the end.
translation_units() {
  local units source
  mapfile -t units < <(jq -r '.[].file' "$build_dir/compile_commands.json")
  for source in "$@"; do
    source=$(realpath "$source")
    grep -slF -m 1 "#include \"$source\"" "${units[@]}" || echo "$source"
  done | sort | uniq -c | sort --numeric-sort --reverse | sed 's/^ *[0-9]* //'
}

files=("$@") code=() sources=() scripts=() python=() javascript=()
(($# > 0)) || mapfile -t files < <(project_files)
for file in "${files[@]}"; do
  case $file in
    *.cpp) code+=("$file") sources+=("$file") ;;
    *.hpp) code+=("$file") ;;
    *.py) python+=("$file") ;;
    *.js) javascript+=("$(realpath "$file")") ;;
    *) if is_shell_script "$file"; then scripts+=("$file"); fi ;;
  esac
done
if ((${#code[@]} + ${#scripts[@]} + ${#python[@]} + ${#javascript[@]} == 0)); then
  say "found no C++, shell, Python or JavaScript file to lint"
  exit 2
fi

# Every tool runs, so that one pass shows all that is wrong.
failed=()
if ((${#code[@]} > 0)); then
  say "clang-format: ${#code[@]} files"
  clang-format-19 --dry-run --Werror "${code[@]}" || failed+=(clang-format)
fi
if ((${#scripts[@]} > 0)); then
  say "shellcheck: ${#scripts[@]} files"
  shellcheck --external-sources --source-path="$root" "${scripts[@]}" || failed+=(shellcheck)
fi
if ((${#python[@]} > 0)); then
  say "flake8: ${#python[@]} files"
  flake8 --config "$root/.flake8" "${python[@]}" || failed+=(flake8)
fi
if ((${#javascript[@]} > 0)); then
  say "eslint and tsc: ${#javascript[@]} files"
  (cd "$root" && "$node_dir/node_modules/.bin/eslint" --config "$node_dir/eslint.config.js" \
    --max-warnings 0 "${javascript[@]}") || failed+=(eslint)
  "$node_dir/node_modules/.bin/tsc" --checkJs --strict --noEmit --target es2023 \
    --moduleDetection force "$root"/gateway/monitor/*.js || failed+=(tsc)
fi
if ((${#sources[@]} > 0)); then
  say "clang-tidy: ${#sources[@]} files, and the headers that they include"
  translation_units "${sources[@]}" |
    xargs -d '\n' -n 1 -P "${JOBS:-$(nproc)}" clang-tidy-22 -p "$build_dir" --quiet ||
    failed+=(clang-tidy)
fi
if ((${#failed[@]} > 0)); then
  say "failed: ${failed[*]}"
  exit 1
fi
say "passed"
