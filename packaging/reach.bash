# Bash completion for reach and reach-exec. It reads their own --help, so it cannot fall behind.
# shellcheck shell=bash

# Offers the lines of standard input that fit. `compgen -W` would expand them.
_reach_offer() {
  local line
  while IFS= read -r line; do
    [[ $line == "$cur"* ]] && COMPREPLY+=("$line")
  done
}

_reach_offer_tools() {
  local i manifest=()
  for ((i = 1; i < cword - 1; i++)); do
    [[ ${words[i]} == --manifest ]] && manifest=(--manifest "${words[i + 1]/#\~\//$HOME/}")
  done
  _reach_offer < <("${words[0]%-exec}" check --json "${manifest[@]}" 2>/dev/null |
    sed -n 's/.*"tool_names":\[\([^]]*\)\].*/\1/p' | tr -d '"' | tr , '\n')
}

# $1 is the command's help.
_reach_offer_argument() {
  local kind
  kind=$(awk -v option="$prev" '$1 == option { print $2 }' <<<"$1")
  case $prev:$kind in
    --tool:*) _reach_offer_tools ;;
    --enforcer:*) _reach_offer <<<$'auto\nebpf\nlandlock' ;;
    *:FILE | *:PATH) _filedir ;;
    *:DIR) _filedir -d ;;
    *:[[:upper:]][[:upper:]]*) ;;
    *)
      if [[ $cur == -* || ${words[0]} == *-exec ]]; then
        _reach_offer < <(awk '/^  --/ { print $1 } END { print "--help" }' <<<"$1")
      elif [[ $1 == "usage: reach ${words[1]} TOOL"* && (cword -eq 2 || ${words[2]} == -* && cword -le 4) ]]; then
        _reach_offer_tools
      else
        _filedir
      fi
      ;;
  esac
}

_reach() {
  # shellcheck disable=SC2034 # _init_completion sets it
  local cur prev words cword split i help
  _init_completion -s || return
  for ((i = 1; i < cword; i++)); do
    [[ ${words[i]} == -- ]] && _command_offset $((i + 1)) && return
  done
  help=$("${words[0]}" --help)
  for ((i = 1; i <= cword; i++)); do
    if [[ $help != 'usage: reach COMMAND'* ]]; then
      _reach_offer_argument "$help"
    elif ((i == cword)); then
      _reach_offer < <(awk -v word="$i" '/^  [a-z]/ && !known[$word]++ { print $word }' <<<"$help")
    elif help=$("${words[@]:0:i+1}" --help 2>/dev/null); then
      continue
    fi
    return 0
  done
}

complete -F _reach reach reach-exec
