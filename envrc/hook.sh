# shellcheck shell=bash
# boxenv's hook for bash and zsh.
_boxenv_shims=@SHIMS@

# Whatever has changed PATH since, the shims are first again before the next command line.
_boxenv_first() {
  local previous=$? rest=":$PATH:"
  if [[ $rest != ":$_boxenv_shims:"* ]]; then
    rest=${rest//":$_boxenv_shims:"/:}
    export PATH=$_boxenv_shims${rest%:}
  fi
  return $previous
}

_boxenv_prompt() {
  local previous=$?
  _boxenv_first
  if [[ ${BASH_VERSION-} && ${PROMPT_COMMAND[-1]} != *_boxenv_* ]]; then
    PROMPT_COMMAND+=(_boxenv_first)
  fi
  if [[ -z ${_boxenv_checked-} ]]; then
    _boxenv_checked=1
    { alias; typeset -f @AGENTS@ _boxenv_none; } 2>/dev/null | @BOXENV@ hook check
  fi
  return $previous
}

# A function also holds within one line, as in `nvm use 22 && claude`. One of the user's own is kept.
# shellcheck disable=SC2043
for _boxenv_agent in @AGENTS@; do
  typeset -f "$_boxenv_agent" >/dev/null || eval "function $_boxenv_agent { _boxenv_first; command $_boxenv_agent \"\$@\"; }"
done
unset _boxenv_agent
_boxenv_first

if [[ -n ${ZSH_VERSION-} ]]; then
  autoload -Uz add-zsh-hook
  add-zsh-hook precmd _boxenv_prompt
  add-zsh-hook preexec _boxenv_first
elif [[ ${PROMPT_COMMAND[*]-} == *_boxenv_prompt* ]]; then
  :
elif ((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] >= 501)); then
  # An element of its own stays behind what later lines add to the first.
  PROMPT_COMMAND[0]=${PROMPT_COMMAND[0]-}
  PROMPT_COMMAND+=(_boxenv_prompt)
else
  PROMPT_COMMAND[0]=${PROMPT_COMMAND[0]-}$'\n'_boxenv_prompt
fi
